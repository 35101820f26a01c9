#include "profiles/clients.hpp"

#include <algorithm>

namespace cordon {

const std::vector<Client>& known_clients() {
  static const std::vector<Client> clients{
#include "client_rows.inc"
  };
  return clients;
}

Client::Texts of_all_clients(Client::Texts Client::*column) {
  Client::Texts values;
  for (const Client& client : known_clients()) {
    for (const std::string_view value : client.*column) {
      if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
  }
  return values;
}

}  // namespace cordon
