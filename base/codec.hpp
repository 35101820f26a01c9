// Turns structs into bytes and descriptors, and back. Both ends are built together, so the encoding has no
// version and uses the machine's byte order. Decoding accepts exactly what encoding can produce.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/fd.hpp"
#include "cordon/error.hpp"

/// Lists the members of a struct for the codec. It does not compile unless the number of names is right, so a
/// new member cannot be left out.
#define CORDON_MEMBERS(Type, ...)       \
  inline auto members_of(Type& whole) { \
    auto& [__VA_ARGS__] = whole;        \
    return std::tie(__VA_ARGS__);       \
  }

/// Names an enum's last value. The values must count up from 0.
#define CORDON_LAST_VALUE(Type, last)  \
  constexpr Type last_value_of(Type) { \
    return Type::last;                 \
  }

namespace cordon::control {

/// The other end sent something that the protocol does not allow.
class ProtocolError : public Error {
 public:
  explicit ProtocolError(const std::string& what) : Error("invalid control message: " + what) {}
};

class Encoder {
 public:
  std::string bytes;
  /// They stay the message's own.
  std::vector<int> fds;

  template <typename Value>
  void put(const Value& value) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { encode(*this, value); }) {
      encode(*this, value);
    } else {
      std::apply([this](const auto&... members) { (put(members), ...); },
                 members_of(const_cast<Value&>(value)));
    }
  }
  void put(const Fd& fd) { fds.push_back(fd.get()); }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <typename Element>
  void put(const std::vector<Element>& list) {
    put(list.size());
    for (const Element& element : list) put(element);
  }
  template <typename Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <typename... Choices>
  void put(const std::variant<Choices...>& choice) {
    put(static_cast<std::uint8_t>(choice.index()));
    std::visit([this](const auto& value) { put(value); }, choice);
  }
};

/// Each method throws a ProtocolError. A struct with an `is_valid` method is checked with it.
class Decoder {
 public:
  Decoder(std::string_view bytes, std::vector<Fd> fds) : rest_(bytes), fds_(std::move(fds)) {}

  /// Decodes a whole message.
  template <typename Message>
  Message finish() && {
    Message message{};
    get(message);
    require(rest_.empty() && fds_.empty(), "it has bytes or descriptors to spare");
    return message;
  }

  template <typename Value>
  void get(Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      value = number_up_to<std::uint8_t>(1) == 1;
    } else if constexpr (std::is_enum_v<Value>) {
      using Number = std::make_unsigned_t<std::underlying_type_t<Value>>;
      value = static_cast<Value>(number_up_to(static_cast<Number>(last_value_of(value))));
    } else if constexpr (std::is_integral_v<Value>) {
      std::memcpy(&value, take(sizeof value).data(), sizeof value);
    } else if constexpr (requires { decode(*this, value); }) {
      decode(*this, value);
    } else {
      std::apply([this](auto&... members) { (get(members), ...); }, members_of(value));
      if constexpr (requires { value.is_valid(); }) require(value.is_valid(), "a value is out of range");
    }
  }
  void get(Fd& fd) {
    require(!fds_.empty(), "a descriptor is missing");
    fd = std::move(fds_.front());
    fds_.erase(fds_.begin());
  }
  void get(std::string& text) { text = take(number_up_to(rest_.size())); }
  template <typename Element>
  void get(std::vector<Element>& list) {
    for (size_t left = number_up_to(rest_.size()); left > 0; --left) get(list.emplace_back());
  }
  template <typename Value>
  void get(std::optional<Value>& value) {
    if (number_up_to<std::uint8_t>(1) == 1) get(value.emplace());
  }
  template <typename... Choices>
  void get(std::variant<Choices...>& choice) {
    const size_t wanted = number_up_to<std::uint8_t>(sizeof...(Choices) - 1);
    size_t index = 0;
    ((index++ == wanted ? get(choice.template emplace<Choices>()) : void()), ...);
  }

 private:
  static void require(bool holds, const char* problem) {
    if (!holds) throw ProtocolError(problem);
  }
  std::string_view take(size_t count) {
    require(count <= rest_.size(), "it is cut short");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <typename Number>
  Number number_up_to(Number most) {
    Number number = 0;
    get(number);
    require(number <= most, "a tag or length is out of range");
    return number;
  }

  std::string_view rest_;
  std::vector<Fd> fds_;
};

}  // namespace cordon::control
