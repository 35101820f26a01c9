#include "sandbox/linux/broker/broker.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <thread>
#include <utility>

#include "base/error.hpp"
#include "sandbox/linux/control/messages.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

Reply deny_syscall(const Call& call, ViolationKind kind, const std::string& target, std::string_view what) {
  report({kind, std::string(call.name), target, "the sandbox refuses " + std::string(what)});
  return Reply::error(EPERM);
}

std::shared_ptr<const FileRules> borrowed(const FileRules& rules) {
  return {&rules, [](const FileRules*) {}};
}

/// The gateway's answer. The thread waits for it, and is replaced if that takes long.
control::AccessAnswer ask_about(Refused refused, std::optional<std::uint64_t> rules_version) {
  Violation& violation = refused.violation;
  violation.target = normal_path(control::clipped(violation.target));
  violation.rule = control::clipped(violation.rule);
  const Fd channel = control::ask<control::FromInit>(
      control::kHelperChannel,
      control::AccessRefused{
          .violation = std::move(violation), .is_probe = refused.is_probe, .rules_version = rules_version});
  return control::receive<control::AccessAnswer>(channel.get()).value_or(control::AccessAnswer{});
}

}  // namespace

Location Context::locate_at(const Call& call, int folder, size_t index, int flags) const {
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) throw CallError{EINVAL};
  const std::string path = call.read_string(call.arg(index));
  if (path.empty() && (flags & AT_EMPTY_PATH) != 0)
    return resolver.locate_descriptor(call.descriptor(folder));
  return resolver.locate(call, folder, path, (flags & AT_SYMLINK_NOFOLLOW) != 0 ? Follow::no : Follow::yes);
}

std::vector<Handler> continuing(std::vector<Handler> handlers) {
  for (Handler& handler : handlers) handler.may_continue = true;
  return handlers;
}

std::vector<Handler> all_handlers(const FilterOptions& options) {
  std::vector<Handler> all;
  for (const auto& family : {lookup_handlers(options), open_handlers(options), probe_handlers(options),
                             entry_handlers(), attribute_handlers(), ioctl_handlers(options),
                             socket_handlers(options), process_handlers(options), limit_handlers(options)}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

std::vector<SyscallMatch> observed_syscalls(const FilterOptions& options) {
  std::vector<SyscallMatch> observed;
  for (Handler& handler : all_handlers(options)) observed.push_back(std::move(handler.match));
  return observed;
}

Broker::Broker(const control::Launch& launch, Handles handles)
    : handles_(std::move(handles)),
      architecture_(launch.architecture),
      locks_(std::move(handles_.lock_file)),
      context_{.resolver = Resolver(handles_.proc, launch.options.allow_nested_user_namespaces,
                                    borrowed(launch.rules)),
               .guard = Guard(borrowed(launch.rules), locks_),
               .options = launch.options,
               .landlock_abi = launch.landlock_abi,
               .proc = handles_.proc,
               .loopback = handles_.loopback},
      handlers_(all_handlers(launch.options)),
      refused_(refused_syscalls(launch.options)) {
  // From Linux 6.6 the caller and the broker hand one CPU back and forth, which is several times faster.
  ioctl(handles_.listener.get(), abi::kSeccompNotifySetFlags, abi::kSeccompNotifySyncWakeUp);
  if (!start_receiver()) throw Error("cannot start the broker's thread");
}

std::optional<std::chrono::milliseconds> Broker::inspect() {
  // Once one thread is stuck, more calls for the same mount are likely to be waiting.
  const std::chrono::milliseconds stuck_after(receivers_ > 1 ? 1 : 5);
  const auto now = std::chrono::steady_clock::now();
  unsigned progress = progress_;
  if (std::exchange(progress_seen_, progress) != progress) {
    seen_at_ = now;
  } else if (progress % 2 == 1) {
    if (now - seen_at_ >= stuck_after && progress_.compare_exchange_strong(progress, progress + 1))
      has_receiver_ = false;
  } else if (has_receiver_) {
    is_unwatched_ = true;
    if (progress_ == progress) return std::nullopt;  // Or a call came before the flag was set.
  }
  has_receiver_ = has_receiver_ || start_receiver();
  return stuck_after;
}

bool Broker::start_receiver() {
  constexpr int kMaxReceivers = 4096;
  if (receivers_ >= kMaxReceivers) return false;
  try {
    std::thread([this] {
      ++receivers_;
      receive_calls();
      --receivers_;
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  return true;
}

void Broker::receive_calls() {
  const int listener = handles_.listener.get();
  Context context = context_;
  while (receive_waiting_calls()) {
    Call call(received_.front(), listener, context.proc, context.options.has_namespaces);
    received_.pop_front();
    unsigned ours = ++progress_;
    if (is_unwatched_ && is_unwatched_.exchange(false)) eventfd_write(handles_.wake_up, 1);
    call.answer([&] { return dispatch(context, call); });
    if (!progress_.compare_exchange_strong(ours, ours + 1)) return;
  }
}

bool Broker::receive_waiting_calls() {
  const int listener = handles_.listener.get();
  for (;;) {
    if (!received_.empty() && (look_for_news() & POLLIN) == 0) return true;
    seccomp_notif request{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) == 0) {
      received_.push_back(request);
    } else if ((look_for_news() & POLLHUP) != 0) {  // Otherwise a signal has interrupted the call.
      return false;
    }
  }
}

short Broker::look_for_news() {
  std::array<pollfd, 2> news{
      {{handles_.listener.get(), POLLIN, 0}, {handles_.host_mounts.get(), POLLPRI, 0}}};
  const std::lock_guard lock(news_mutex_);
  TEMP_FAILURE_RETRY(poll(news.data(), news.size(), 0));
  if (news[1].revents != 0) ++mount_changes_seen_;  // The kernel reports a change only once.
  return news[0].revents;
}

/// Holds every call back while the gateway applies a mount or unmount of the host's. Otherwise a write could
/// land under a new mount, or a read find a hidden file in it before it has a cover.
void Broker::catch_up_with_host_mounts(Context& context) {
  if (mount_changes_applied_ == mount_changes_seen_) return;
  // The gateway may take seconds, and other sandboxes must not wait for that.
  context.guard.lock().release();
  const std::lock_guard lock(host_mounts_mutex_);
  const std::uint64_t seen = mount_changes_seen_;
  if (mount_changes_applied_ == seen) return;
  const Fd channel = control::ask<control::FromInit>(control::kHelperChannel, control::FollowHostMounts{});
  if (!control::receive<control::Result>(channel.get())) throw CallError{EIO};
  mount_changes_applied_ = seen;
}

void Broker::replace_rules(control::LiveRules rules) {
  const std::lock_guard lock(rules_mutex_);
  rules_ = std::make_shared<const control::LiveRules>(std::move(rules));
  rules_version_ = rules_->version;
}

void Broker::catch_up_with_rules(Context& context) {
  if (context.rules_version == rules_version_) return;
  const std::lock_guard lock(rules_mutex_);
  context.rules_version = rules_->version;
  context.guard.set_rules({rules_, &rules_->files});
  context.resolver.set_rules({rules_, &rules_->files});
  context.resolver.has_shadowed_folders = rules_->has_shadowed_folders;
}

Reply Broker::run(const Handler& handler, Context& context, const Call& call) {
  // A rename may need two grants, and the rules may also change for other reasons.
  constexpr int kMaxTries = 8;
  for (int tries = 1;; ++tries) {
    if (tries > 1) look_for_news();
    try {
      return context.guard.lock().run(call, [&] {
        if (context.guard.lock().has_waited()) look_for_news();
        catch_up_with_host_mounts(context);
        catch_up_with_rules(context);
        return handler.handle(context, call);
      });
    } catch (const Refused& refused) {
      const Violation& violation = refused.violation;
      // Under its cover, a hidden file looks just like a missing one. The gateway can tell them apart.
      const bool needs_gateway = violation.kind == ViolationKind::file_read || refused.is_probe ||
                                 (context.options.asks_access && violation.grant != Grant::none);
      if (!needs_gateway) {
        report(violation);
        return Reply::error(refused.error);
      }
      control::AccessAnswer answer =
          ask_about(refused, tries < kMaxTries ? std::optional(context.rules_version) : std::nullopt);
      if (answer.error == control::AccessRefused::kHasNewRules && call.is_waiting()) continue;
      if (answer.copy && refused.open_flags)
        return Reply::file(std::move(*answer.copy), (*refused.open_flags & O_CLOEXEC) != 0);
      if (answer.error == control::AccessRefused::kIsShown || refused.error == 0)
        return Reply::continue_in_kernel();
      return Reply::error(answer.error > 0 ? answer.error : refused.error);
    }
  }
}

Reply Broker::dispatch(Context& context, Call& call) {
  const seccomp_data& data = call.data();
  if (!is_native_call(data, architecture_)) {
    call.name = "syscall";
    return deny_syscall(call, ViolationKind::syscall, "32-bit system call", "calls through another ABI");
  }
  for (const RefusedSyscall& row : refused_) {
    if (!row.match.matches(data)) continue;
    call.name = row.match.name;
    if (data.nr == SYS_socket || data.nr == SYS_socketpair) {
      return deny_syscall(call, ViolationKind::socket, "address family " + std::to_string(call.int_arg(0)),
                          row.what);
    }
    return deny_syscall(call, ViolationKind::syscall, std::string(call.name), row.what);
  }
  for (const Handler& handler : handlers_) {
    if (!handler.match.matches(data)) continue;
    call.name = handler.match.name;
    Reply reply = run(handler, context, call);
    const bool may_continue = context.options.has_namespaces || handler.may_continue;
    return reply.kind == Reply::Kind::continue_in_kernel && !may_continue ? Reply::error(EACCES)
                                                                          : std::move(reply);
  }
  return Reply::error(ENOSYS);
}

}  // namespace cordon
