#pragma once

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>

#include "cordon/loop.hpp"

namespace cordon {

class Loop::Context : public asio::io_context {
 public:
  /// One thread runs it, and others may post to it.
  Context() : asio::io_context(1) {}

 private:
  asio::executor_work_guard<executor_type> until_stopped_{get_executor()};
};

}  // namespace cordon
