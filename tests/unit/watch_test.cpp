#include "base/watch.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include "base/files.hpp"

namespace cordon {
namespace {

/// How often a watch calls back in some turns of the loop, none of which waits.
int callbacks_for(const Fd& fd, Watch::For direction) {
  Loop loop;
  int count = 0;
  Watch watch(loop, fd.get(), direction, [&] { watch.set_active(++count < 3); });
  watch.set_active(true);
  for (int turn = 0; turn < 10; ++turn) run_until(loop, [] { return false; }, {});
  EXPECT_EQ(fcntl(fd.get(), F_GETFL) & O_NONBLOCK, 0);
  return count;
}

TEST(Watch, CallsBackWhileAPipeIsReadyAndLeavesItBlocking) {
  Pipe pipe = make_pipe();
  EXPECT_EQ(callbacks_for(pipe.read, Watch::For::reading), 0);
  EXPECT_EQ(callbacks_for(pipe.write, Watch::For::writing), 3);
  ASSERT_TRUE(write_all(pipe.write.get(), "x"));
  EXPECT_EQ(callbacks_for(pipe.read, Watch::For::reading), 3);
  EXPECT_EQ(callbacks_for(pipe.read, Watch::For::hang_up), 0);
  pipe.write.reset();
  EXPECT_EQ(callbacks_for(pipe.read, Watch::For::hang_up), 3);
}

TEST(Watch, TakesARegularFileForAlwaysReady) {
  const Fd file(memfd_create("file", MFD_CLOEXEC));
  EXPECT_EQ(callbacks_for(file, Watch::For::reading), 3);
  EXPECT_EQ(callbacks_for(file, Watch::For::writing), 3);
  EXPECT_EQ(callbacks_for(file, Watch::For::hang_up), 0);
}

}  // namespace
}  // namespace cordon
