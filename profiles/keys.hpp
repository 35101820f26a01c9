#pragma once

// The key table: the one place that spells the keys of a profile. Reading, merging, expanding variables,
// listing and editing all go through it.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "profiles/settings.hpp"

namespace cordon {

/// Leads from any `Settings` to one of its fields.
template <typename T>
struct Member {
  Field<T>& (*locate)(Settings&);

  Field<T>& operator()(Settings& settings) const { return locate(settings); }
  const Field<T>& operator()(const Settings& settings) const {
    return locate(const_cast<Settings&>(settings));
  }
};

/// The field at the end of a chain of member pointers: `kMember<&Settings::env, &Settings::Env::allow>`.
template <auto... path>
using FieldAt = std::remove_reference_t<decltype((std::declval<Settings&>().*....*path))>;
template <auto... path>
inline constexpr Member<typename FieldAt<path...>::Value> kMember{
    [](Settings& settings) -> Field<typename FieldAt<path...>::Value>& { return (settings.*....*path); }};

/// What a key accepts, and how it is treated, beyond its shape.
struct KeyTraits {
  enum class Variables {
    none,
    expanded,
    /// Also, an entry that expands to /dev/null is dropped, as HISTFILE=/dev/null means "no such file".
    expanded_as_path,
  };
  /// How `cordon explain` lists it.
  enum class Listing { as_written, omitted, proxy_location, hidden_if_from_file, first_word };

  /// What a change of the key needs, to apply to a running server.
  /// `new_inspector` is a new process too. Until then no host is added, since its rules would not hold yet.
  enum class Needs { nothing, new_file_rules, new_inspector, new_process, new_launch };

  /// Whether a project's policy may have the key. One that `restricts` may only make things stricter.
  enum class InProject { refused, allowed, restricts };

  /// Throws an Error for a bad text.
  void (*require_valid)(std::string_view) = nullptr;
  /// The only texts allowed, if not empty. For an enum, in the order of its values.
  std::span<const std::string_view> choices = {};
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  /// The error for a number above `most`, in place of the usual one.
  std::string_view if_too_large = {};
  Variables variables = Variables::none;
  /// The user is told of an entry whose variable has no value, because it then protects nothing.
  bool denies = false;
  /// Errors never quote the value.
  bool may_be_secret = false;
  Listing listing = Listing::as_written;
  /// For a section of srt's that release 0.1 ignored: its other members, or a value that is no object, still
  /// are.
  bool ignores_the_rest = false;

  /// For a key that release 0.1 ignored: a wrong value gets a notice, and stops no launch.
  bool was_ignored = false;
  /// For a key that release 0.1 refused unless it was `false` or `[]`: those two still ask for nothing.
  bool was_unsupported = false;
  /// For an unsupported key: `{}` asks for nothing too.
  bool may_be_empty_object = false;
  /// For a list whose absence means a default: the entry that stands for `[]`.
  std::string_view if_empty = {};
};

struct Key {
  /// With its sections, joined by dots.
  std::string_view name;
  Shape shape;
  /// `monostate` for a section, and for a key that is ignored or unsupported.
  std::variant<std::monostate, Member<bool>, Member<std::uint64_t>, Member<std::string>, Member<PinMode>,
               Member<Isolation>>
      member = {};
  KeyTraits traits = {};
  KeyTraits::Needs needs = KeyTraits::Needs::new_process;
  KeyTraits::InProject in_project = KeyTraits::InProject::refused;

  /// Calls `visitor` with the key's `Member<T>`, if it has one.
  template <typename Visitor>
  void visit(const Visitor& visitor) const {
    std::visit(
        [&]<typename Alternative>(Alternative alternative) {
          if constexpr (!std::is_same_v<Alternative, std::monostate>) visitor(alternative);
        },
        member);
  }

  /// For itself, or for each name in its map: that of the last layer.
  bool has_one_value() const {
    return shape == Shape::flag || shape == Shape::number || shape == Shape::text || shape == Shape::text_map;
  }
  bool takes_variables() const { return traits.variables != KeyTraits::Variables::none; }
  /// Throws an Error that says what is wrong with a text as it is written, variables and all.
  void require_valid(std::string_view text) const;
  /// Adds a text to the key's field. Throws as `require_valid` does.
  void add_text(Settings& settings, Entry<std::string> entry) const;
};

/// In the order in which `cordon explain` lists them.
std::span<const Key> profile_keys();
/// For a name from a file. Code reaches a key through `key_of`, so that a typo does not compile.
const Key* find_key(std::string_view name);
/// The key of `field`, which is a member of `settings`.
template <typename T>
const Key& key_of(const Settings& settings, const Field<T>& field);
/// The keys whose values in force differ.
std::vector<const Key*> changed_keys(const Settings& before, const Settings& after);
/// The key that a misspelt or misplaced one was probably meant to be; empty if none is close.
std::string_view nearest_key(std::string_view name);

}  // namespace cordon
