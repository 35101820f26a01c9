#include "gateway/cli/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>

#include "base/error.hpp"

namespace cordon {
namespace {

class UsageFormatter : public CLI::Formatter {
 public:
  explicit UsageFormatter(std::string usage) : usage_(std::move(usage)) {}
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "\nUsage: " + usage_ + "\n";
  }

 private:
  std::string usage_;
};

void declare(CLI::App& app, const Option& option) {
  if (bool* const* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag_callback(
        option.names, [flag] { **flag = true; }, option.help);
    return;
  }
  const bool repeats = std::holds_alternative<std::vector<std::string>*>(option.target);
  const CLI::callback_t store = [&option, repeats](const CLI::results_t& values) {
    // An unset shell variable must not turn `--settings "$FILE"` into the defaults.
    if (std::find(values.begin(), values.end(), "") != values.end())
      throw Error(option.names + " needs a value that is not empty");
    if (repeats) {
      *std::get<std::vector<std::string>*>(option.target) = values;
    } else {
      *std::get<std::string*>(option.target) = values.back();
    }
    return true;
  };
  app.add_option(option.names, store, option.help)
      ->type_name(option.value_name)
      ->multi_option_policy(repeats ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::Throw);
}

}  // namespace

std::vector<std::string> parse_options(const Syntax& syntax, const std::vector<std::string>& words) {
  CLI::App app(syntax.summary, syntax.name);
  app.formatter(std::make_shared<UsageFormatter>(syntax.name + " [OPTIONS] " + syntax.operands));
  app.footer("Example:\n  " + syntax.example);
  app.set_version_flag("-V,--version", "cordon " CORDON_VERSION);
  for (const Option& option : syntax.options) declare(app, option);

  // CLI11 would go on to read the command's own options as Cordon's.
  std::vector<std::string> options;
  std::vector<std::string> operands;
  bool ended = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!ended && word == "--") {
      ended = true;
    } else if (ended || word.size() < 2 || word[0] != '-') {
      operands.push_back(word);
      ended = ended || syntax.stops_at_first_operand;
    } else {
      options.push_back(word);
      const CLI::Option* option = app.get_option_no_throw(word);
      if (option != nullptr && option->get_expected_min() > 0 && i + 1 < words.size())
        options.push_back(words[++i]);
    }
  }
  const std::string hint = "; see `" + syntax.name + " --help`";
  try {
    app.parse(std::vector<std::string>(options.rbegin(), options.rend()));
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    throw AlreadyAnswered{};
  } catch (const CLI::ParseError& error) {
    throw Error(error.what() + hint);
  }
  if (operands.size() > syntax.most_operands)
    throw Error("unexpected argument " + operands[syntax.most_operands] + hint);
  return operands;
}

}  // namespace cordon
