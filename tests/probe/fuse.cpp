// A FUSE mount whose server has stopped answering, like a network mount whose host is gone, or knows few
// requests.

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>

#include "probe.hpp"

namespace probe {
namespace {

template <typename Body>
bool reply_to(int device, const fuse_in_header& request, const Body& body, int error = 0) {
  struct {
    fuse_out_header header;
    Body body;
  } reply{{.len = sizeof reply, .error = -error, .unique = request.unique}, body};
  if (error != 0) reply.header.len = sizeof reply.header;
  return write(device, &reply, reply.header.len) >= 0;
}

/// Its top holds one empty file, `file`, which can be opened. Like some real servers, it has no statfs.
void answer_minimally(int device, const fuse_in_header& request, const char* name) {
  constexpr std::uint64_t kFileNode = FUSE_ROOT_ID + 1;
  fuse_entry_out entry{};
  entry.nodeid = entry.attr.ino = request.opcode == FUSE_LOOKUP ? kFileNode : request.nodeid;
  entry.attr.mode = entry.nodeid == kFileNode ? S_IFREG | 0666 : S_IFDIR | 0777;
  entry.attr.nlink = 1;
  entry.attr.uid = getuid();
  entry.attr.gid = getgid();
  if (request.opcode == FUSE_LOOKUP) {
    reply_to(device, request, entry, name == std::string_view("file") ? 0 : ENOENT);
  } else if (request.opcode == FUSE_GETATTR) {
    fuse_attr_out attributes{};
    attributes.attr = entry.attr;
    reply_to(device, request, attributes);
  } else {
    reply_to(device, request, fuse_open_out{}, request.opcode == FUSE_OPEN ? 0 : ENOSYS);
  }
}

}  // namespace

/// FOLDER unread|swallowed|minimal. Runs until it is killed. A caller whose request was swallowed, that is
/// read and not answered, cannot even be killed.
std::string fuse_mount(const Arguments& arguments) {
  const int device = open("/dev/fuse", O_RDWR);
  const std::string options = "fd=" + std::to_string(device) +
                              ",rootmode=40000,user_id=" + std::to_string(getuid()) +
                              ",group_id=" + std::to_string(getgid());
  if (device < 0 ||
      mount("dead", arguments.at(0).c_str(), "fuse", MS_NOSUID | MS_NODEV, options.c_str()) != 0)
    return outcome(-1);
  std::cout << "up" << std::endl;
  if (arguments.at(1) == "unread") pause();

  std::vector<fuse_in_header> request(FUSE_MIN_READ_BUFFER);
  while (read(device, request.data(), request.size() * sizeof request[0]) > 0) {
    if (request[0].opcode == FUSE_INIT) {
      fuse_init_out init{};
      init.major = FUSE_KERNEL_VERSION;
      init.minor = FUSE_KERNEL_MINOR_VERSION;
      init.flags = FUSE_PARALLEL_DIROPS;
      if (!reply_to(device, request[0], init)) break;
    } else if (arguments.at(1) == "minimal") {
      answer_minimally(device, request[0], reinterpret_cast<const char*>(&request[1]));
    } else {
      std::cout << "swallowed" << std::endl;
    }
  }
  return outcome(-1);
}

}  // namespace probe
