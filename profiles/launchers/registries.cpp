#include "profiles/launchers/registries.hpp"

#include "profiles/launchers/lookup.hpp"

namespace cordon {

Registries find_registries(const RegistryQuery& query) {
  Lookup lookup(query);
  if (query.ecosystem == Ecosystem::npm) {
    find_npm_registries(lookup);
  } else {
    find_python_indexes(lookup);
  }
  return std::move(lookup.found);
}

}  // namespace cordon
