#pragma once

#include <unistd.h>

#include <cerrno>
#include <utility>

namespace cordon {

/// The one owner of a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(long number) : number_(static_cast<int>(number)) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }

  /// Keeps errno, so that `fd = Fd(open(...))` can be followed by a test of errno.
  void reset(int number = -1) {
    if (number_ >= 0) {
      const int saved = errno;
      ::close(number_);
      errno = saved;
    }
    number_ = number;
  }

 private:
  int number_ = -1;
};

}  // namespace cordon
