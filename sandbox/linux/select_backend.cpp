#include <set>

#include "sandbox/linux/kernel/namespaces.hpp"
#include "sandbox/linux/landlock/backend.hpp"
#include "sandbox/linux/namespaces/backend.hpp"

namespace cordon {
namespace {

/// Null if it cannot run either. The error of the other back end then says what to do.
std::unique_ptr<Backend> landlock_because(std::string reason) {
  if (reason.empty() || !probe_kernel_without_namespaces().brokered()) return nullptr;
  return std::make_unique<LandlockBackend>(std::move(reason));
}

/// A launch that is tried twice says each thing once.
void drop_repeats(SandboxEvents& events, const std::shared_ptr<std::optional<std::set<std::string>>>& said) {
  for (auto* event : {&events.notice, &events.weakening}) {
    *event = [said, tell = *event](const std::string& text) {
      if (!*said || (*said)->insert(text).second) tell(text);
    };
  }
}

std::unique_ptr<RunningSandbox> start_with_fallback(Loop& loop, const Policy& policy, const Command& command,
                                                    const SandboxEvents& events) {
  std::unique_ptr<Backend> fallback;
  try {
    return NamespacesBackend().start(loop, policy, command, events);
  } catch (const NamespacesUnavailable&) {
    fallback = landlock_because(std::string(kNamespacesRefused));
    if (!fallback) throw;
  } catch (const Error&) {
    fallback = landlock_because(why_no_namespaces(policy.enable_weaker_nested_sandbox));
    if (!fallback) throw;
  }
  return fallback->start(loop, policy, command, events);
}

}  // namespace

std::unique_ptr<Backend> select_backend(const Policy& policy) {
  if (policy.isolation == Isolation::landlock)
    return std::make_unique<LandlockBackend>("the settings ask for it");
  if (policy.isolation == Isolation::automatic) {
    if (auto fallback = landlock_because(why_no_namespaces(policy.enable_weaker_nested_sandbox)))
      return fallback;
  }
  return std::make_unique<NamespacesBackend>();
}

std::unique_ptr<RunningSandbox> start_sandbox(Loop& loop, const Policy& policy, const Command& command,
                                              const SandboxEvents& events) {
  if (policy.isolation != Isolation::automatic)
    return select_backend(policy)->start(loop, policy, command, events);
  // There, a launch with namespaces would fail only after its survey.
  if (apparmor_restricts_namespaces()) {
    if (const auto fallback = landlock_because(why_no_namespaces(policy.enable_weaker_nested_sandbox)))
      return fallback->start(loop, policy, command, events);
  }
  const auto said = std::make_shared<std::optional<std::set<std::string>>>(std::in_place);
  SandboxEvents once = events;
  drop_repeats(once, said);
  auto running = start_with_fallback(loop, policy, command, once);
  said->reset();
  return running;
}

}  // namespace cordon
