#include "gateway/io/log.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include "base/printable.hpp"
#include "base/text.hpp"

namespace cordon {
namespace {

constexpr size_t kMaxLine = 8192;

}  // namespace

class Log::Sink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit Sink(Log& log) : log_(log) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    log_.write_line({line.data(), line.size()});
  }
  void flush_() override {}

  Log& log_;
};

Log::Log(Loop& loop)
    : writer_(loop, duplicate(STDERR_FILENO)),
      logger_(std::make_unique<spdlog::logger>("cordon", std::make_shared<Sink>(*this))) {
  logger_->set_pattern("[%n] %v");
}

Log::~Log() = default;

void Log::enable_debug() {
  logger_->set_level(spdlog::level::debug);
}

void Log::say(std::string_view text) {
  logger_->log(spdlog::level::warn, spdlog::string_view_t(printable(text, kMaxLine)));
}

void Log::debug(std::string_view text) {
  if (!logger_->should_log(spdlog::level::debug)) return;
  logger_->log(spdlog::level::debug, spdlog::string_view_t("debug: " + printable(text, kMaxLine)));
}

void Log::fail(std::string_view text) {
  for (const std::string_view line : split(text, "\n")) say(line);
}

void Log::write_line(std::string_view line) {
  forward(at_line_start_ ? std::string(line) : "\n" + std::string(line), true);
}

void Log::forward(std::string_view bytes, bool may_drop) {
  if (bytes.empty()) return;
  if (may_drop && writer_.queued() >= 4 * kHighWater) {
    dropped_ += bytes.size();
    return;
  }
  if (dropped_ > 0) {
    writer_.write("\n[cordon] " + std::to_string(std::exchange(dropped_, 0)) +
                  " bytes of stderr were dropped, because nobody read it\n");
  }
  writer_.write(bytes);
  at_line_start_ = bytes.back() == '\n';
}

}  // namespace cordon
