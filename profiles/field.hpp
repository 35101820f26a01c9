#pragma once

// The types of the members of `Settings`. A field keeps what every layer said, and where each entry came
// from.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace cordon {

/// The layer that an entry came from.
struct Origin {
  enum class Layer {
    shipped,   ///< A profile built into the program. `name` is its name.
    file,      ///< `name` is its absolute path.
    project,   ///< A project's policy. `name` is its absolute path.
    option,    ///< A command-line option, such as "--allow-host".
    launcher,  ///< Worked out from the user's configuration of npm, uv and the like. It has no name.
    implied,   ///< Follows from another key, which `name` gives.
  };

  Layer layer;
  std::string name = {};

  /// For messages only.
  std::string label() const {
    if (layer == Layer::launcher) return "the launcher's configuration";
    return layer == Layer::shipped ? "shipped profile " + name : name;
  }
  bool operator==(const Origin&) const = default;
  bool operator<(const Origin& other) const {
    return std::tie(layer, name) < std::tie(other.layer, other.name);
  }
};

/// One scalar, or one element of a list or a map.
template <typename T>
struct Entry {
  T value;
  Origin origin;
  /// In a map, the name that the value is under.
  std::string name = {};
  /// Its place among the entries of all keys, which is the order in which variables are expanded.
  size_t position = 0;
  /// It is not written in this key, but follows from another one of its layer.
  bool is_implied = false;
};

/// How a key's value is written in a profile.
enum class Shape {
  section,
  /// A map from names to sections. Their keys have "*" in the place of the name.
  section_map,
  flag,
  number,
  text,
  list,
  /// A list whose entries may also be srt's {"path": ..., "literal": true}.
  path_list,
  /// A list whose entries may also be objects, which are kept as JSON text.
  object_list,
  text_or_list,
  /// A list of texts, of which a plain number needs no quotes.
  port_list,
  text_map,
  list_map,
  /// srt's, for another system or a helper program. Any value is accepted, and has no effect.
  ignored,
  /// srt's, for a feature that Cordon lacks. Only a value that asks for nothing is accepted.
  unsupported,
};

template <typename T>
struct Field {
  using Value = T;
  /// In the order of the layers, with duplicates and with the scalars that later layers override.
  std::vector<Entry<T>> entries;
};

/// The last layer wins.
template <typename T, Shape shape>
struct Scalar : Field<T> {
  static constexpr Shape kShape = shape;

  std::optional<T> get() const {
    return this->entries.empty() ? std::nullopt : std::optional<T>(this->entries.back().value);
  }
  T value_or(T fallback) const { return this->entries.empty() ? fallback : this->entries.back().value; }
};

/// The layers unite.
template <typename T, Shape shape>
struct Collection : Field<T> {
  static constexpr Shape kShape = shape;

  /// Each value once, in the order of first appearance.
  std::vector<T> values() const {
    std::vector<T> unique;
    std::set<T> seen;
    for (const Entry<T>& entry : this->entries) {
      if (seen.insert(entry.value).second) unique.push_back(entry.value);
    }
    return unique;
  }

  /// The first layer that has `value`, or null.
  const Origin* origin_of(const T& value) const {
    for (const Entry<T>& entry : this->entries) {
      if (entry.value == value) return &entry.origin;
    }
    return nullptr;
  }
};

}  // namespace cordon
