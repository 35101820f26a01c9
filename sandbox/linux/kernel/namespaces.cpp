#include "sandbox/linux/kernel/namespaces.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {
namespace {

bool setting_is(const std::string& path, char value) {
  return read_file("/proc/sys/" + path) == std::string{value, '\n'};
}

bool write_setting(const char* path, std::string_view text) {
  const Fd file(open(path, O_WRONLY | O_CLOEXEC));
  return file && write_all(file.get(), text);
}

std::string identity_map(unsigned id) {
  return std::to_string(id) + " " + std::to_string(id) + " 1";
}

/// The program's path, with nothing left in it that AppArmor or a shell's single quotes would interpret.
std::string apparmor_attachment() {
  std::string text;
  for (const char c : read_symlink("/proc/self/exe").value_or("/usr/bin/cordon")) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("/._+- ").find(c) != std::string_view::npos) {
      text += c;
    } else {
      constexpr std::string_view kDigits = "0123456789abcdef";
      text += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
  }
  return text;
}

std::string user_namespace_advice() {
  if (setting_is("kernel/unprivileged_userns_clone", '0'))
    return "To allow user namespaces, run: sudo sysctl kernel.unprivileged_userns_clone=1";
  if (setting_is("user/max_user_namespaces", '0'))
    return "To allow user namespaces, run: sudo sysctl user.max_user_namespaces=10000";
  std::string in_container =
      "In a container, the runtime must allow user namespaces and mounts (Docker: --security-opt "
      "seccomp=unconfined --security-opt apparmor=unconfined). Inside another Cordon sandbox they are "
      "refused";
  if (!apparmor_restricts_namespaces()) return "Cordon needs user namespaces. " + in_container;
  // A container sees the host's setting, but is held back by its runtime first.
  return "AppArmor restricts user namespaces here. To allow them for this program alone, run:\n"
         "printf '%s\\n' 'abi <abi/4.0>, profile cordon \"" +
         apparmor_attachment() +
         "\" flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/cordon && "
         "sudo apparmor_parser -r /etc/apparmor.d/cordon" +
         (prctl(PR_GET_SECCOMP) != 0 ? "\n" + in_container : "");
}

}  // namespace

NamespacesRefused::NamespacesRefused(std::string_view step, int error)
    : Error("cannot " + std::string(step) + ": " + errno_text(error)) {}

NamespacesUnavailable::NamespacesUnavailable(const std::string& failure)
    : Error(failure + ".\n" + user_namespace_advice()) {}

bool apparmor_restricts_namespaces() {
  return setting_is("kernel/apparmor_restrict_unprivileged_userns", '1');
}

IdMaps::IdMaps() : user_(identity_map(geteuid())), group_(identity_map(getegid())) {}

bool IdMaps::write() const {
  return write_setting("/proc/self/setgroups", "deny") && write_setting("/proc/self/uid_map", user_) &&
         write_setting("/proc/self/gid_map", group_);
}

void unshare_namespaces(int flags) {
  if (unshare(flags) != 0) throw NamespacesRefused("create the sandbox's namespaces");
}

void raise_loopback(const Address& extra) {
  const Fd control(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket in the sandbox"));
  ifreq request{};
  std::memcpy(request.ifr_name, "lo", sizeof "lo");
  request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (ioctl(control.get(), SIOCSIFFLAGS, &request) != 0)
    throw NamespacesRefused("raise the sandbox's loopback");
  std::memcpy(request.ifr_name, "lo:1", sizeof "lo:1");
  const auto set = [&](unsigned long field, const Address& address) {
    std::memcpy(&request.ifr_addr, SocketAddress::of({address, 0}).get(), sizeof request.ifr_addr);
    check(ioctl(control.get(), field, &request), "add an address to the sandbox's loopback");
  };
  set(SIOCSIFADDR, extra);
  set(SIOCSIFNETMASK, Address::from_v4(UINT32_MAX));
}

}  // namespace cordon
