#include "sandbox/linux/broker/call.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/files.hpp"
#include "sandbox/linux/kernel/abi.hpp"
#include "sandbox/linux/kernel/processes.hpp"

namespace cordon {
namespace {

ssize_t transfer(decltype(process_vm_readv) copy, pid_t thread, std::uint64_t address, void* local,
                 size_t size) {
  const iovec ours{local, size};
  const iovec theirs{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
  return copy(thread, &ours, 1, &theirs, 1, 0);
}

void require_whole(ssize_t copied, size_t size) {
  if (static_cast<size_t>(copied) != size) throw CallError{copied < 0 && errno == ENOMEM ? ENOMEM : EFAULT};
}

}  // namespace

Fd Call::open_memory(int access) const {
  Fd memory(or_fail(openat(proc_, (std::to_string(thread()) + "/mem").c_str(), access | O_CLOEXEC)));
  require_waiting();
  return memory;
}

void Call::read(std::uint64_t address, void* into, size_t size) const {
  if (size == 0) return;
  ssize_t copied = transfer(process_vm_readv, thread(), address, into, size);
  if (copied < 0 && errno == EPERM) {
    if (has_pid_namespace_) throw CallError{EPERM};
    // Docker 20.10 refuses that call, but not the file, which is slower.
    copied = pread(open_memory(O_RDONLY).get(), into, size, static_cast<off_t>(address));
  }
  require_whole(copied, size);
  require_waiting();
}

void Call::write(std::uint64_t address, const void* from, size_t size) const {
  if (size == 0) return;
  // Without namespaces the caller chooses the bytes, and its id could come to name a thread of the broker's.
  const ssize_t copied = has_pid_namespace_
                             ? transfer(process_vm_writev, thread(), address, const_cast<void*>(from), size)
                             : pwrite(open_memory(O_WRONLY).get(), from, size, static_cast<off_t>(address));
  require_whole(copied, size);
}

std::string Call::read_string(std::uint64_t address, size_t limit) const {
  constexpr size_t kPageSize = 4096;
  std::array<char, 512> piece;
  std::string text;
  while (text.size() < limit) {
    // The page after the string's end may not be mapped.
    const size_t size =
        std::min<size_t>({piece.size(), kPageSize - address % kPageSize, limit - text.size()});
    read(address, piece.data(), size);
    const size_t length = strnlen(piece.data(), size);
    text.append(piece.data(), length);
    if (length < size) return text;
    address += size;
  }
  throw CallError{ENAMETOOLONG};
}

std::uint64_t Call::status_field(std::string_view field, int base) const {
  // Each new file needs it for the umask, so the files of the last few threads stay open. One of a thread
  // that has ended gives ESRCH, even if its id has been reused.
  thread_local std::array<std::pair<pid_t, Fd>, 8> recent;
  auto& [owner, file] = recent.at(request_.pid % recent.size());
  std::array<char, 16384> text;
  ssize_t size = owner == thread() ? pread(file.get(), text.data(), text.size(), 0) : -1;
  if (size < 0) {
    owner = thread();
    file = Fd(openat(proc_, (std::to_string(owner) + "/status").c_str(), O_RDONLY | O_CLOEXEC));
    size = std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), 0));
  }
  const auto value = proc_field({text.data(), static_cast<size_t>(size)}, field, base);
  if (!value) throw CallError{ESRCH};
  require_waiting();
  return *value;
}

pid_t Call::process() const {
  return static_cast<pid_t>(status_field("Tgid", 10));
}

mode_t Call::umask() const {
  return static_cast<mode_t>(status_field("Umask", 8));
}

mode_t Call::masked(mode_t mode, const Fd& folder) const {
  const mode_t mask = umask();
  // A folder's default ACL takes the place of the umask.
  const bool has_acl =
      (mode & mask) != 0 && getxattr(magic_path(folder).c_str(), "system.posix_acl_default", nullptr, 0) > 0;
  return has_acl ? mode : mode & ~mask;
}

void Call::require_waiting() const {
  if (!has_pid_namespace_ && !is_waiting()) throw CallError{ESRCH};
}

Fd Call::open_in_proc(std::string_view entry) const {
  Fd file(openat(proc_, (std::to_string(thread()).append(entry)).c_str(), O_PATH | O_CLOEXEC));
  if (!file) throw CallError{errno == ENOENT ? EBADF : errno};
  require_waiting();
  return file;
}

Fd Call::root() const {
  return open_in_proc("/root");
}

Fd Call::descriptor(int number) const {
  return open_in_proc(number == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(number));
}

bool Call::is_open_for_io(int number) const {
  // The mode of the magic link is that of the open.
  struct stat link {};
  const std::string entry = std::to_string(thread()) + "/fd/" + std::to_string(number);
  return fstatat(proc_, entry.c_str(), &link, AT_SYMLINK_NOFOLLOW) == 0 && (link.st_mode & S_IRWXU) != 0;
}

Fd Call::copy_of_descriptor(int number) const {
  Fd handle(syscall(SYS_pidfd_open, thread(), abi::kPidfdThread));
  if (!handle)
    handle = Fd(syscall(SYS_pidfd_open, thread(), 0));  // Before Linux 6.9, only a process has one.
  if (!handle) handle = Fd(or_fail(syscall(SYS_pidfd_open, process(), 0)));
  return Fd(or_fail(syscall(SYS_pidfd_getfd, handle.get(), number, 0)));
}

std::optional<std::string> Call::path_of_descriptor(int number) const {
  const std::string entry = number == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(number);
  auto path = read_symlink(std::to_string(thread()) + entry, proc_);
  require_waiting();
  return path && path->starts_with('/') ? std::move(path) : std::nullopt;
}

int Call::install(const Fd& fd, bool close_on_exec) const {
  seccomp_notif_addfd request{request_.id, 0, static_cast<std::uint32_t>(fd.get()), 0,
                              close_on_exec ? O_CLOEXEC : 0U};
  return static_cast<int>(or_fail(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request)));
}

bool Call::is_waiting() const {
  return TEMP_FAILURE_RETRY(ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &request_.id)) == 0 ||
         errno != ENOENT;
}

void Call::send(Reply reply) const {
  if (reply.kind == Reply::Kind::deferred) return;
  if (reply.kind == Reply::Kind::file) {
    seccomp_notif_addfd request{request_.id, SECCOMP_ADDFD_FLAG_SEND,
                                static_cast<std::uint32_t>(reply.fd.get()), 0,
                                reply.number != 0 ? O_CLOEXEC : 0U};
    if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request) >= 0) return;
    reply = Reply::error(errno);
  }
  seccomp_notif_resp response{request_.id, 0, 0, 0};
  if (reply.kind == Reply::Kind::value) response.val = reply.number;
  if (reply.kind == Reply::Kind::error) response.error = static_cast<std::int32_t>(-reply.number);
  if (reply.kind == Reply::Kind::continue_in_kernel) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  // This fails only when the caller has been killed.
  TEMP_FAILURE_RETRY(ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

void Call::answer(const std::function<Reply()>& handle) const {
  try {
    send(handle());
  } catch (const CallError& error) {
    send(Reply::error(error.code));
  } catch (const std::exception&) {
    send(Reply::error(ENOMEM));  // The broker is out of memory, descriptors or threads.
  }
}

}  // namespace cordon
