// A FUSE mount whose server has stopped answering, like a network mount whose host is gone.

#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mount.h>
#include <unistd.h>

#include <iostream>

#include "probe.hpp"

namespace probe {

/// FOLDER unread|swallowed. Runs until it is killed. A caller whose request was swallowed, that is read and
/// not answered, cannot even be killed.
std::string dead_mount(const Arguments& arguments) {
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
    if (request[0].opcode != FUSE_INIT) {
      std::cout << "swallowed" << std::endl;
      continue;
    }
    struct {
      fuse_out_header header;
      fuse_init_out body;
    } reply{};
    reply.header = {.len = sizeof reply, .error = 0, .unique = request[0].unique};
    reply.body.major = FUSE_KERNEL_VERSION;
    reply.body.minor = FUSE_KERNEL_MINOR_VERSION;
    reply.body.flags = FUSE_PARALLEL_DIROPS;
    if (write(device, &reply, sizeof reply) < 0) break;
  }
  return outcome(-1);
}

}  // namespace probe
