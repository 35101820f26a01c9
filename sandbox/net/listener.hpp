#pragma once

#include <sys/socket.h>

#include <system_error>

#include "base/fd.hpp"
#include "base/watch.hpp"

namespace cordon {

/// Accepts connections on a listening socket for as long as it lives.
class Listener {
 public:
  Listener(Loop& loop, Fd socket, std::function<void(Fd)> on_client)
      : socket_(std::move(socket)),
        on_client_(std::move(on_client)),
        watch_(loop, socket_.get(), Watch::For::reading, [this] { accept_one(); }),
        pause_(loop) {
    watch_.set_active(true);
  }

 private:
  void accept_one() {
    Fd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (client) {
      try {
        on_client_(std::move(client));
      } catch (const std::system_error&) {
        return;  // The loop has no room for this one client.
      }
    } else if (errno == EMFILE || errno == ENFILE) {
      watch_.set_active(false);  // It would stay ready, and spin.
      pause_.start(std::chrono::milliseconds(100), [this] { watch_.set_active(true); });
    }
  }

  Fd socket_;
  std::function<void(Fd)> on_client_;
  Watch watch_;
  Timer pause_;
};

}  // namespace cordon
