// Modes, owners, times, sizes and extended attributes. Landlock covers none of these but the size,
// so no call here is ever left to the kernel.

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <utime.h>

#include <array>

#include "sandbox/linux/broker/handlers.hpp"
#include "sandbox/linux/kernel/abi.hpp"

namespace cordon {
namespace {

constexpr mode_t kOwnerCanSearch = S_IRUSR | S_IXUSR;

/// A file whose attributes may be changed.
struct Subject {
  Guard& guard;
  const Call& call;
  Location location;

  void require_owner_rights(bool stays_searchable) const {
    const bool has_them = (location.status.st_mode & kOwnerCanSearch) == kOwnerCanSearch;
    if (has_them && !stays_searchable && location.type() == FileType::folder)
      guard.require_nothing_protected_in(call, location);
  }
  std::string path() const { return magic_path(location.target); }
};

Subject checked_subject(Context& context, const Call& call, Location location) {
  context.guard.require_target(call, location);
  // Changing a symlink's own attributes redirects nothing.
  context.guard.require_change(call, location,
                               location.type() == FileType::folder ? FileType::folder : FileType::other);
  return {context.guard, call, std::move(location)};
}

Subject by_path(Context& context, const Call& call, int flags = 0) {
  return checked_subject(context, call, context.locate_at(call, AT_FDCWD, 0, flags));
}

Subject by_folder_and_path(Context& context, const Call& call, int flags = 0) {
  return checked_subject(context, call, context.locate_at(call, call.int_arg(0), 1, flags));
}

Subject by_descriptor(Context& context, const Call& call) {
  if (!call.is_open_for_io(call.int_arg(0))) throw CallError{EBADF};
  return checked_subject(context, call, context.resolver.locate_descriptor(call.descriptor(call.int_arg(0))));
}

Reply set_mode(const Subject& subject, std::uint64_t mode) {
  if (subject.location.type() == FileType::symlink) return Reply::error(EOPNOTSUPP);
  subject.require_owner_rights((mode & kOwnerCanSearch) == kOwnerCanSearch);
  return Reply::result(fchmodat(AT_FDCWD, subject.path().c_str(), static_cast<mode_t>(mode), 0));
}

Reply set_owner(const Subject& subject, const Call& call, size_t first) {
  const int result = fchownat(AT_FDCWD, subject.path().c_str(), static_cast<uid_t>(call.arg(first)),
                              static_cast<gid_t>(call.arg(first + 1)), 0);
  // Other ids are not mapped in this user namespace, which gives EINVAL. Programs expect EPERM.
  return result != 0 && errno == EINVAL ? Reply::error(EPERM) : Reply::result(result);
}

timespec to_timespec(const timespec& time) {
  return time;
}

[[maybe_unused]] timespec to_timespec(time_t seconds) {
  return {seconds, 0};
}

[[maybe_unused]] timespec to_timespec(const timeval& time) {
  if (time.tv_usec < 0 || time.tv_usec >= 1'000'000) throw CallError{EINVAL};
  return {time.tv_sec, time.tv_usec * 1000};
}

/// Each generation of these calls passes its two times in another form.
template <typename Time>
Reply set_times(const Subject& subject, const Call& call, size_t index) {
  if (call.arg(index) == 0) return Reply::result(utimensat(AT_FDCWD, subject.path().c_str(), nullptr, 0));
  std::array<Time, 2> given{};
  call.read(call.arg(index), given.data(), sizeof given);
  const std::array times{to_timespec(given[0]), to_timespec(given[1])};
  return Reply::result(utimensat(AT_FDCWD, subject.path().c_str(), times.data(), 0));
}

template <typename Time>
Reply set_times_at(Context& context, const Call& call, int flags) {
  if (call.arg(1) != 0 || call.int_arg(0) == AT_FDCWD)
    return set_times<Time>(by_folder_and_path(context, call, flags), call, 2);
  return flags != 0 ? Reply::error(EINVAL) : set_times<Time>(by_descriptor(context, call), call, 2);
}

std::string attribute_name(const Call& call) {
  try {
    return call.read_string(call.arg(1), XATTR_NAME_MAX + 1);
  } catch (const CallError& error) {
    throw CallError{error.code == ENAMETOOLONG ? ERANGE : error.code};
  }
}

Reply set_attribute(const Subject& subject, const Call& call) {
  const std::string name = attribute_name(call);
  if (call.arg(3) > XATTR_SIZE_MAX) return Reply::error(E2BIG);
  std::string value(call.arg(3), '\0');
  call.read(call.arg(2), value.data(), value.size());
  // An ACL sets the mode too. Its first entry is the owner's.
  constexpr size_t kOwnerRights = 6;
  if (name == "system.posix_acl_access" && value.size() > kOwnerRights) {
    subject.require_owner_rights((static_cast<mode_t>(value[kOwnerRights]) << 6 & kOwnerCanSearch) ==
                                 kOwnerCanSearch);
  }
  return Reply::result(
      setxattr(subject.path().c_str(), name.c_str(), value.data(), value.size(), call.int_arg(4)));
}

Reply remove_attribute(const Subject& subject, const Call& call) {
  return Reply::result(removexattr(subject.path().c_str(), attribute_name(call).c_str()));
}

Reply set_size(Context& context, const Call& call) {
  const auto size = static_cast<off_t>(call.arg(1));
  if (size < 0) return Reply::error(EINVAL);
  const Subject subject = by_path(context, call);
  if (!S_ISREG(subject.location.status.st_mode))
    return Reply::error(subject.location.type() == FileType::folder ? EISDIR : EINVAL);
  // truncate(2) would block on a lease, and hold up every other call.
  const Fd file(or_fail(open(subject.path().c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)));
  return Reply::result(ftruncate(file.get(), size));
}

/// A file system's own requests often need only ownership and a writable mount.
Reply check_file_system_request(Context& /*context*/, const Call& call) {
  constexpr unsigned long kF2fsGetFeatures = 0x8004f50c;  // SQLite asks on every file system.
  // These read, or need a descriptor that is open for writing.
  constexpr auto kHarmless = std::to_array<unsigned long>(
      {FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR, FS_IOC_FIEMAP, FICLONE, FICLONERANGE, kF2fsGetFeatures});
  if (std::ranges::count(kHarmless, call.arg(1) & UINT32_MAX) > 0) return Reply::continue_in_kernel();
  report({ViolationKind::syscall, std::string(call.name),
          "request " + std::to_string(call.arg(1) & UINT32_MAX),
          "without namespaces, the sandbox refuses a file system's own ioctl requests"});
  return Reply::error(ENOTTY);
}

}  // namespace

std::vector<Handler> ioctl_handlers(const FilterOptions& options) {
  if (options.has_namespaces) return {};
  std::vector<Handler> handlers;
  // ext4, XFS, NILFS, OCFS2, ZFS, Btrfs, Ceph, bcachefs, SMB and F2FS.
  for (const unsigned type : {0x66, 0x58, 0x6e, 0x6f, 0x83, 0x94, 0x97, 0xbc, 0xcf, 0xf5})
    handlers.push_back({{CORDON_CALL(ioctl), {equals(1, type << 8, 0xff00)}}, check_file_system_request});
  return continuing(std::move(handlers));
}

std::vector<Handler> attribute_handlers() {
  constexpr int kNoFollow = AT_SYMLINK_NOFOLLOW;
  return {
      {{CORDON_CALL(fchmod)},
       [](Context& context, const Call& call) {
         return set_mode(by_descriptor(context, call), call.arg(1));
       }},
      {{CORDON_CALL(fchmodat)},
       [](Context& context, const Call& call) {
         return set_mode(by_folder_and_path(context, call), call.arg(2));
       }},
      {{abi::kSysFchmodat2, "fchmodat2"},
       [](Context& context, const Call& call) {
         return set_mode(by_folder_and_path(context, call, call.int_arg(3)), call.arg(2));
       }},
      {{CORDON_CALL(fchown)},
       [](Context& context, const Call& call) { return set_owner(by_descriptor(context, call), call, 1); }},
      {{CORDON_CALL(fchownat)},
       [](Context& context, const Call& call) {
         return set_owner(by_folder_and_path(context, call, call.int_arg(4)), call, 2);
       }},
      {{CORDON_CALL(utimensat)},
       [](Context& context, const Call& call) {
         return set_times_at<timespec>(context, call, call.int_arg(3));
       }},
      {{CORDON_CALL(truncate)}, set_size},
      {{CORDON_CALL(setxattr)},
       [](Context& context, const Call& call) { return set_attribute(by_path(context, call), call); }},
      {{CORDON_CALL(lsetxattr)},
       [](Context& context, const Call& call) {
         return set_attribute(by_path(context, call, kNoFollow), call);
       }},
      {{CORDON_CALL(fsetxattr)},
       [](Context& context, const Call& call) { return set_attribute(by_descriptor(context, call), call); }},
      {{CORDON_CALL(removexattr)},
       [](Context& context, const Call& call) { return remove_attribute(by_path(context, call), call); }},
      {{CORDON_CALL(lremovexattr)},
       [](Context& context, const Call& call) {
         return remove_attribute(by_path(context, call, kNoFollow), call);
       }},
      {{CORDON_CALL(fremovexattr)},
       [](Context& context, const Call& call) {
         return remove_attribute(by_descriptor(context, call), call);
       }},
#ifdef SYS_chmod
      {{CORDON_CALL(chmod)},
       [](Context& context, const Call& call) { return set_mode(by_path(context, call), call.arg(1)); }},
      {{CORDON_CALL(chown)},
       [](Context& context, const Call& call) { return set_owner(by_path(context, call), call, 1); }},
      {{CORDON_CALL(lchown)},
       [](Context& context, const Call& call) {
         return set_owner(by_path(context, call, kNoFollow), call, 1);
       }},
      {{CORDON_CALL(utime)},
       [](Context& context, const Call& call) { return set_times<time_t>(by_path(context, call), call, 1); }},
      {{CORDON_CALL(utimes)},
       [](Context& context, const Call& call) {
         return set_times<timeval>(by_path(context, call), call, 1);
       }},
      {{CORDON_CALL(futimesat)},
       [](Context& context, const Call& call) { return set_times_at<timeval>(context, call, 0); }},
#endif
  };
}

}  // namespace cordon
