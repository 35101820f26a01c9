#include "sandbox/linux/namespaces/backend.hpp"

namespace cordon {

const Backend& select_backend() {
  static const NamespacesBackend namespaces;
  return namespaces;
}

}  // namespace cordon
