#pragma once

#include <functional>
#include <memory>

namespace cordon {

/// An event loop, for a program that wants its sandboxes served by one thread of its own choice.
/// It must outlive them.
class Loop {
 public:
  Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  /// Serves events until `stop`. It may then be called again.
  void run();
  /// Ends the current `run`, or else the next. Any thread may call it.
  void stop();
  /// Has `run` call `work`. Any thread may call it.
  void post(std::function<void()> work);

  /// Opaque outside Cordon.
  class Context;
  Context& context() { return *context_; }

 private:
  std::unique_ptr<Context> context_;
};

}  // namespace cordon
