#include "sandbox/linux/control/messages.hpp"

#include "sandbox/linux/kernel/namespaces.hpp"

namespace cordon::control {

Failed Failed::from_current_exception() {
  try {
    throw;
  } catch (const NamespacesRefused& error) {
    return {.reason = error.what(), .lacks_namespaces = true};
  } catch (const Error& error) {
    return {.reason = clipped(error.what()), .exit_status = error.status()};
  } catch (const std::exception& error) {
    return {.reason = error.what()};
  }
}

Phase next_phase(Phase phase, const FromInit& message) {
  const auto allowed_if = [](bool is_allowed, Phase next) {
    if (!is_allowed) throw ProtocolError("it is out of turn");
    return next;
  };
  if (std::holds_alternative<Ready>(message)) return allowed_if(phase == Phase::setting_up, Phase::starting);
  if (std::holds_alternative<Started>(message)) return allowed_if(phase == Phase::starting, Phase::running);
  if (std::holds_alternative<Exited>(message)) return allowed_if(phase == Phase::running, Phase::ended);
  if (std::holds_alternative<Failed>(message)) return allowed_if(phase != Phase::ended, Phase::ended);
  // The broker's threads run on after init's last message, until the kernel ends them.
  return allowed_if(phase != Phase::setting_up, phase);
}

void report(int channel, Violation violation) {
  violation.target = clipped(violation.target);
  violation.rule = clipped(violation.rule);
  send<FromInit>(channel, std::move(violation));
}

}  // namespace cordon::control
