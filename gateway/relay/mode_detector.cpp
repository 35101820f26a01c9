#include "gateway/relay/mode_detector.hpp"

#include <chrono>
#include <utility>

#include "mcp/sniff.hpp"

namespace cordon {
namespace {

/// How long an incomplete first line waits for more.
constexpr std::chrono::seconds kInputHold{1};
/// How long early output waits for the mode. In MCP mode a start-up banner must go to stderr.
constexpr std::chrono::milliseconds kOutputHold{500};

}  // namespace

ModeDetector::ModeDetector(Loop& loop, Log& log, Mode mode, Events events)
    : log_(log), mode_(mode), events_(std::move(events)), input_timer_(loop), output_timer_(loop) {}

void ModeDetector::hold_input(std::string_view bytes) {
  held_input_ += bytes;
  decide(bytes.empty());
}

void ModeDetector::decide(bool is_complete) {
  const mcp::Sniffed verdict = mcp::sniff(held_input_, is_complete);
  if (verdict == mcp::Sniffed::undecided) {
    return input_timer_.start(kInputHold, [this] {
      decide(true);
      events_.timed_out();
    });
  }
  input_timer_.cancel();
  mode_ = verdict == mcp::Sniffed::mcp ? Mode::mcp : Mode::bytes;
  log_.debug(mode_ == Mode::mcp ? "the client speaks MCP" : "the input is not MCP; passing bytes");
  if (!held_input_.empty()) events_.input_released(std::exchange(held_input_, {}));
  release_output();
}

void ModeDetector::hold_output(std::string_view bytes) {
  held_output_ += bytes;
  if (output_timer_.is_running()) return;
  output_timer_.start(kOutputHold, [this] {
    release_output();
    events_.timed_out();
  });
}

void ModeDetector::release_output() {
  has_released_output_ = true;
  output_timer_.cancel();
  events_.output_released(std::exchange(held_output_, {}));
}

}  // namespace cordon
