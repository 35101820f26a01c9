#include "sandbox/policy/refusal.hpp"

namespace cordon {

std::string RuleSource::label() const {
  switch (kind) {
    case Kind::deny_read:
      return "filesystem.denyRead: " + entry;
    case Kind::allow_read:
      return "filesystem.allowRead: " + entry;
    case Kind::allow_write:
      return "filesystem.allowWrite: " + entry;
    case Kind::deny_write:
      return "filesystem.denyWrite: " + entry;
    case Kind::allow_protected:
      return "filesystem.allowProtected: " + entry;
    case Kind::allow_socket:
      return "network.allowUnixSockets: " + entry;
    case Kind::deny_host:
      return "network.deniedDomains: " + entry;
    case Kind::secret_file:
      return "it holds a secret that the server is not given";
    case Kind::protected_name:
      return "protected path: " + entry;
    case Kind::own_file:
      return "protected path: Cordon's own files";
    case Kind::program_folder:
      return "protected path: the programs in " + entry + ", which is on PATH";
    case Kind::unsearchable_folder:
      return "a folder that cannot be searched";
    case Kind::private_folder:
      return "a private folder";
    case Kind::users_folder:
      return "filesystem.privateHome: outside the project and the grants";
    case Kind::env_file:
      return "filesystem.privateHome: a .env file";
    case Kind::out_of_view:
    case Kind::shown_in_private_home:
      return entry;
    case Kind::provided_by_sandbox:
      return "the sandbox's own";
    case Kind::installation:
      break;
  }
  return "the command's installation";
}

}  // namespace cordon
