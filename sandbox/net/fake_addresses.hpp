#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cordon/host.hpp"
#include "sandbox/net/layout.hpp"

namespace cordon {

/// Gives each name that the sandbox looks up a fake address, so that a connection to it reveals the name.
/// When all are taken, the oldest is reused.
class FakeAddresses {
 public:
  Address address_for(const Host& name) {
    const auto [entry, is_new] = slots_.try_emplace(name.text(), next_);
    if (is_new) {
      if (next_ == names_.size()) {
        names_.push_back(name);
      } else {
        slots_.erase(std::exchange(names_[next_], name).text());
      }
      next_ = (next_ + 1) % layout::kFakeAddresses;
    }
    return Address::from_v4(layout::kFirstFakeAddress + entry->second);
  }

  /// The name behind a fake address; any other host stays as it is.
  Host real_host(const Host& host) const {
    const auto& address = host.address();
    if (!address || !layout::is_fake_address(*address)) return host;
    const size_t slot = address->v4() - layout::kFirstFakeAddress;
    return slot < names_.size() ? names_[slot] : host;
  }

 private:
  std::unordered_map<std::string, std::uint32_t> slots_;
  std::vector<Host> names_;
  std::uint32_t next_ = 0;
};

}  // namespace cordon
