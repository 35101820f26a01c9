#include "gateway/wrap/entry_change.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json/writer.hpp"
#include "base/path.hpp"
#include "base/search_path.hpp"
#include "base/text.hpp"
#include "gateway/wrap/args_edit.hpp"
#include "gateway/wrap/command_line.hpp"
#include "gateway/wrap/entry_variables.hpp"
#include "profiles/server_name.hpp"

namespace cordon {
namespace {

using ChangeStatus = EntryChange::Status;

constexpr std::string_view kPrivateHome = "--private-home";
constexpr std::string_view kPortableProgram = "cordon";

/// What the entry's command is to be.
std::string program_for(const WrapContext& context) {
  return context.is_portable ? std::string(kPortableProgram) : context.program;
}

TextEdit replace_command(const ServerEntry& entry, std::string spelling) {
  return {entry.command->begin, entry.command->end, std::move(spelling)};
}

/// `indices` count from the word after the command.
TextEdit remove_words(const ConfigDocument& document, const ServerEntry& entry, std::vector<size_t> indices) {
  for (size_t& index : indices) index += entry.is_one_list ? 1 : 0;
  return remove_args(document, *entry.args, indices);
}

/// An entry with `"args": []` and one without the key would look the same once wrapped. The order of the
/// options tells them apart, and unlike white space it survives a client that rewrites the file.
std::vector<CordonOption> options_for(const std::string& name, const std::vector<std::string>& variables,
                                      bool has_empty_args) {
  std::vector<CordonOption> options{{"--mcp"}, {"--name", name}};
  if (has_empty_args) std::swap(options[0], options[1]);
  for (const std::string& variable : variables) options.push_back({"--env", variable});
  return options;
}

bool had_empty_args(const std::vector<CordonOption>& options) {
  const auto mcp = std::ranges::find(options, CordonOption{"--mcp"});
  return mcp != options.end() &&
         std::any_of(options.begin(), mcp, [](const CordonOption& option) { return option[0] == "--name"; });
}

CordonCall cordon_call_in(const std::vector<std::string>& words, const WrapContext& context) {
  return is_cordon(words[0], context.program) ? read_cordon_call(words)
                                              : CordonCall::unreadable("Cordon is part of a longer command");
}

/// The indices in `args` at which the flag is an option of Cordon's, and not a value or the server's own.
std::vector<size_t> private_home_indices(const CordonCall& call) {
  std::vector<size_t> indices;
  size_t index = 0;
  for (const CordonOption& option : call.options) {
    if (option[0] == kPrivateHome) indices.push_back(index);
    index += option.size();
  }
  return indices;
}

EntryChange add_private_home(const ConfigDocument& document, const ServerEntry& entry,
                             const WrapContext& context) {
  EntryChange change;
  change.command_line = entry.command_line();
  change.command_line.emplace(change.command_line.begin() + 1, kPrivateHome);
  const std::string flag = string_literal(kPrivateHome);
  change.edits = {entry.is_one_list
                      ? TextEdit{entry.args->children[1].begin, entry.args->children[1].begin, flag + ", "}
                      : prepend_args(document, entry, {{flag}})};
  change.notes.emplace_back("Cordon was in front of it already; --private-home is new");
  const std::string& program = change.command_line[0];
  if (program.starts_with('/') && is_executable_file(program) && id_at(program) != id_at(context.program))
    change.notes.push_back(json::quote(program) + " is another copy of Cordon, which must know that option");
  return change;
}

EntryChange remove_private_home(const ConfigDocument& document, const ServerEntry& entry,
                                const std::vector<size_t>& indices) {
  EntryChange change;
  change.command_line = entry.command_line();
  for (auto index = indices.rbegin(); index != indices.rend(); ++index)
    change.command_line.erase(change.command_line.begin() + static_cast<std::ptrdiff_t>(*index) + 1);
  if (read_cordon_call(change.command_line).command_at == 0)
    return EntryChange::none(ChangeStatus::skipped, "its command would become a subcommand; edit it by hand");
  change.edits = {remove_words(document, entry, indices)};
  change.notes.emplace_back("Cordon stays in front of it, without --private-home");
  return change;
}

EntryChange change_private_home(const ConfigDocument& document, const ServerEntry& entry,
                                const WrapContext& context) {
  const std::vector<std::string> words = entry.command_line();
  const CordonCall call = cordon_call_in(words, context);
  const bool is_readable = call.command_at != 0;
  const std::vector<size_t> indices = private_home_indices(call);
  const bool has_flag =
      is_readable ? !indices.empty() : std::ranges::count(inner_command(words), kPrivateHome) > 0;
  if (context.private_home != (has_flag ? PrivateHomeFlag::remove : PrivateHomeFlag::add)) {
    EntryChange change = EntryChange::none(ChangeStatus::unchanged, "Cordon is in front of it already");
    change.lacks_private_home = !has_flag;
    return change;
  }
  if (!is_readable) return EntryChange::none(ChangeStatus::skipped, call.problem + "; edit it by hand");
  return has_flag ? remove_private_home(document, entry, indices)
                  : add_private_home(document, entry, context);
}

/// Of an entry that is wrapped already, nothing but `--private-home` and Cordon's path ever changes.
EntryChange change_wrapped(const ConfigDocument& document, const ServerEntry& entry,
                           const WrapContext& context) {
  EntryChange change = change_private_home(document, entry, context);
  const std::string& program = entry.command->text;
  if (!context.is_portable || program == kPortableProgram || !is_cordon(program, context.program) ||
      change.status == ChangeStatus::skipped)
    return change;
  if (change.status == ChangeStatus::unchanged) change.command_line = entry.command_line();
  change.status = ChangeStatus::changed;
  change.reason.clear();
  change.command_line[0] = kPortableProgram;
  // In one list, an edit of the flag spans the command too.
  const std::string spelling = string_literal(kPortableProgram);
  if (TextEdit* edit = change.edits.data();
      !change.edits.empty() && edit->begin < entry.command->begin && edit->end > entry.command->begin) {
    edit->text.replace(entry.command->begin - edit->begin, entry.command->end - entry.command->begin,
                       spelling);
  } else {
    change.edits.push_back(replace_command(entry, spelling));
  }
  change.notes.emplace_back("Cordon is now found through PATH");
  return change;
}

/// Chooses the server's name, and notes what is to follow it there.
std::string name_server(const ServerEntry& entry, const EntryLaunch& bare, const WrapContext& context,
                        EntryChange& change) {
  std::string name = server_name_for(entry.name);
  try {
    const Invocation invocation = bare.identify(context.folders);
    if (context.script_names != nullptr && invocation.is_named_by_place) {
      const std::string own =
          context.script_names->claim(name, invocation, ScriptNames::scope_of(context.place, entry.project));
      if (own != name) {
        change.notes.push_back(
            "another project's or client's server is named " + name +
            (context.is_portable ? " too, and they share grants and data; rename one entry" : ""));
      }
      if (!context.is_portable) name = own;
    }
    Folders folders = context.folders;
    folders.working = bare.directory;
    change.carry_over =
        CarryOver({server_name(invocation, folders), invocation.released_name}, name, folders);
    for (std::string& note : change.carry_over.notes()) change.notes.push_back(std::move(note));
  } catch (const Error& error) {
    change.notes.push_back(std::string("nothing that it has stored is carried over: ") + error.what());
  }
  if (name != entry.name) change.notes.push_back("Cordon knows it as " + name);
  return name;
}

/// Adds notes on what is out of date in a wrapped entry.
EntryChange with_review(EntryChange change, const std::vector<std::string>& words,
                        const EntryVariables& variables) {
  if (words[0].starts_with('/') && !contains(words[0], "$") && !is_executable_file(words[0]))
    change.notes.push_back(json::quote(words[0]) + " is not there; unwrap and wrap again to renew the path");
  const std::set<std::string_view> present(words.begin(), words.end());
  std::vector<std::string> missing;
  for (const std::string& name : variables.names) {
    if (!present.contains(name) && !present.contains("--env=" + name)) missing.push_back(name);
  }
  if (!missing.empty())
    change.notes.push_back("no --env for " + join(missing, ", ") + "; what looks like a secret is withheld");
  return change;
}

/// The options that a later `wrap` would not write again.
std::vector<std::string> options_added_by_user(const std::vector<CordonOption>& options,
                                               const ServerEntry& entry, const EntryVariables& variables) {
  auto usual = options_for(server_name_for(entry.name), variables.names, false);
  std::ranges::sort(usual);
  std::vector<std::string> added;
  for (const CordonOption& option : options) {
    if (!std::ranges::binary_search(usual, option)) added.push_back(join(option, " "));
  }
  return added;
}

}  // namespace

std::optional<std::string> check_confinable(const ServerEntry& entry) {
  if (const std::string engine = container_engine_of(entry.command_line()); !engine.empty())
    return engine + " would run it in a container, outside the sandbox";
  if (const JsonNode* nested = entry.node->find("sandboxEnabled");
      nested != nullptr && nested->text == "true")
    return "VS Code starts it in a sandbox of its own, in which Cordon cannot start; for Cordon's, set "
           "sandboxEnabled to false";
  return std::nullopt;
}

EntryChange wrap_entry(const ConfigDocument& document, const ServerEntry& entry, const WrapContext& context) {
  const std::vector<std::string> words = entry.command_line();
  const EntryVariables variables = variables_of(entry, document.path, context.folders);
  const auto obstacle = check_confinable(entry);
  if (runs_cordon(words, context.program)) {
    EntryChange change = with_review(change_wrapped(document, entry, context), words, variables);
    if (obstacle) change.notes.push_back(*obstacle);
    const auto name = std::ranges::find(words, "--name");
    if (context.is_portable && words.end() - name > 1 && name[1].starts_with(entry.name) &&
        is_hashed_name(name[1]))
      change.notes.push_back("its name " + name[1] + " is particular to you; unwrap it, and wrap it again");
    return change;
  }
  if (obstacle) return EntryChange::none(ChangeStatus::skipped, *obstacle);

  EntryChange change;
  change.notes = variables.notes;
  EntryLaunch launch = EntryLaunch::of(entry, words, variables, context.place, context.folders);
  const std::string name = name_server(entry, launch, context, change);
  if (words.size() > 1 && contains(words[0], " ") && !contains(words[0], "/"))
    change.notes.emplace_back("Cordon takes the command as one word; move its arguments to args");

  auto options = options_for(name, variables.names, entry.args != nullptr && entry.args->children.empty());
  change.lacks_private_home = context.private_home != PrivateHomeFlag::add;
  if (!change.lacks_private_home) options.insert(options.begin(), {std::string(kPrivateHome)});
  options.push_back({"--"});  // The command may start with a dash.
  change.command_line = {program_for(context)};
  std::vector<LiteralGroup> literals;
  for (const CordonOption& option : options) {
    change.command_line.insert(change.command_line.end(), option.begin(), option.end());
    std::ranges::transform(option, std::back_inserter(literals.emplace_back()), string_literal);
  }
  launch.words.insert(launch.words.begin(), change.command_line.begin(), change.command_line.end());
  launch.words[0] = kPortableProgram;
  change.launch = std::move(launch);
  change.command_line.insert(change.command_line.end(), words.begin(), words.end());
  const std::string program = string_literal(program_for(context));
  if (entry.is_one_list) {
    literals.insert(literals.begin(), {program});
  } else {
    // The command keeps its quotes and escapes, so that `unwrap` restores the same bytes.
    literals.push_back({document.spelling_of(*entry.command)});
    change.edits.push_back(replace_command(entry, program));
  }
  change.edits.push_back(prepend_args(document, entry, literals));
  return change;
}

EntryChange unwrap_entry(const ConfigDocument& document, const ServerEntry& entry,
                         const WrapContext& context) {
  const std::vector<std::string> words = entry.command_line();
  if (!runs_cordon(words, context.program))
    return EntryChange::none(ChangeStatus::unchanged, "Cordon is not in front of it");
  const CordonCall call = cordon_call_in(words, context);
  if (!call.problem.empty())
    return EntryChange::none(ChangeStatus::skipped, call.problem + "; edit it by hand");

  EntryChange change;
  change.command_line.assign(words.begin() + static_cast<std::ptrdiff_t>(call.command_at), words.end());
  if (call.is_shell_string) change.command_line.insert(change.command_line.begin(), "bash");
  // The server's command takes the place of Cordon's, or in one list becomes the first word by itself.
  std::vector<size_t> removed(call.command_at - (call.is_shell_string ? 1 : 0));
  std::iota(removed.begin(), removed.end(), 0);
  if (entry.is_one_list && call.is_shell_string)
    return EntryChange::none(ChangeStatus::skipped, "its command is a shell string; edit it by hand");
  if (!entry.is_one_list) {
    change.edits.push_back(replace_command(
        entry, call.is_shell_string ? string_literal("bash")
                                    : document.spelling_of(entry.args->children[call.command_at - 1])));
  }
  std::optional<TextEdit> removal;
  if (!entry.is_one_list && change.command_line.size() == 1 && !had_empty_args(call.options))
    removal = remove_args_key(document, entry);
  change.edits.push_back(removal ? *removal : remove_args(document, *entry.args, removed));
  std::vector<CordonOption> options = call.options;
  if (context.takes_all) std::erase(options, CordonOption{std::string(kPrivateHome)});
  const auto lost =
      options_added_by_user(options, entry, variables_of(entry, document.path, context.folders));
  if (!lost.empty()) change.notes.push_back("these options go with Cordon: " + join(lost, " "));
  for (const CordonOption& option : call.options) {
    if (option.size() == 2 && option[0] == "--name" && has_data(option[1], context.folders))
      change.notes.push_back("its data stays in " + context.folders.state_of(option[1]));
  }
  return change;
}

}  // namespace cordon
