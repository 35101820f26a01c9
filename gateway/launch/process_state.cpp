#include "gateway/launch/process_state.hpp"

#include <sys/signalfd.h>

#include <csignal>

#include "base/error.hpp"

namespace cordon {

Fd open_signals() {
  sigset_t forwarded;
  sigemptyset(&forwarded);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH})
    sigaddset(&forwarded, signal);
  sigprocmask(SIG_BLOCK, &forwarded, nullptr);
  return Fd(check(signalfd(-1, &forwarded, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals"));
}

RaisedFileLimit::RaisedFileLimit() {
  getrlimit(RLIMIT_NOFILE, &before_);
  const rlimit raised{before_.rlim_max, before_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
}

RaisedFileLimit::~RaisedFileLimit() {
  setrlimit(RLIMIT_NOFILE, &before_);
}

}  // namespace cordon
