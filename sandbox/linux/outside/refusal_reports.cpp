#include "sandbox/linux/outside/refusal_reports.hpp"

#include "base/trace.hpp"

#include <unistd.h>

namespace cordon {

std::optional<Violation> RefusalReports::clue_from(Violation probe) const {
  const FileRules& rules = survey_.rules;
  const std::string& path = probe.target;
  const FileType type = type_unless_silent(path);
  if (type == FileType::missing) return std::nullopt;
  if (probe.kind == ViolationKind::file_write)
    return access(path.c_str(), W_OK) == 0 ? std::optional(std::move(probe)) : std::nullopt;

  const bool connects = probe.kind == ViolationKind::socket;
  const auto hidden = rules.hidden_by(components_of(path));
  if (connects ? type != FileType::socket : !hidden && !is_within_any(path, rules.private_folders))
    return std::nullopt;
  probe.grant = connects ? Grant::socket : Grant::read;
  probe.rule = rules.private_home.is_own_copy(path) ? std::string(kOwnCopyRule)
               : hidden                             ? hidden->rule->source.label()
                                                    : std::string(kOwnTempRule);
  return probe;
}

void RefusalReports::handle(const control::Probed& probed) const {
  if (const auto clue = clue_from(probed.violation)) events_.clue(*clue);
}

std::optional<control::AccessAnswer> RefusalReports::answer_without_refusal(const Violation& read) {
  const std::string& path = read.target;
  if (type_unless_silent(path) == FileType::missing) return control::AccessAnswer{.error = ENOENT};
  if (auto shown = survey_.replacements.contains(path) ? view_.show_replacement(path) : std::nullopt)
    return shown;
  if (!survey_.rules.private_home.is_routine_lookup(path)) return view_.show_screened(path);
  handle(control::Probed{read});
  return control::AccessAnswer{.error = ENOENT};
}

void RefusalReports::handle(control::AccessRefused refused) {
  Violation& violation = refused.violation;
  const HomeRules& home = survey_.rules.private_home;
  bool may_ask = events_.ask_access && refused.rules_version == rules_version_;
  if (refused.is_probe) {
    const auto clue = clue_from(violation);
    if (!clue) return control::reply_to(refused, {});
    violation = *clue;
    // Programs look for many such files, and do without them.
    const std::string& path = violation.target;
    may_ask = may_ask && !home.is_own_copy(path) && !home.is_routine_lookup(path) &&
              !is_within_any(path, survey_.rules.private_folders);
    // The question comes when it is listed, or a file in it is reached.
    if (may_ask && violation.kind == ViolationKind::file_read && type_at(path) == FileType::folder)
      return conclude(refused, view_.make_passable(path));
  } else if (violation.kind == ViolationKind::file_read) {
    if (const auto answer = answer_without_refusal(violation)) return control::reply_to(refused, *answer);
  }
  if (!may_ask || violation.grant == Grant::none) return conclude(refused);
  const auto waiting = std::make_shared<control::AccessRefused>(std::move(refused));
  events_.ask_access(waiting->violation, [this, waiting, lifetime = std::weak_ptr(lifetime_)] {
    if (!lifetime.expired()) conclude(*waiting);
  });
}

void RefusalReports::conclude(const control::AccessRefused& refused, const control::AccessAnswer& answer) {
  if (refused.rules_version.value_or(rules_version_) != rules_version_)
    return control::reply_to(refused, {control::AccessRefused::kHasNewRules});
  const Violation& violation = refused.violation;
  (refused.is_probe ? events_.clue : events_.violation)(violation);
  if (!refused.is_probe && violation.kind == ViolationKind::file_read) view_.reconcile(violation.target);
  control::reply_to(refused, answer);
}

}  // namespace cordon
