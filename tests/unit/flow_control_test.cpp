#include "gateway/relay/flow_control.hpp"

#include <gtest/gtest.h>

#include "gateway/io/streams.hpp"

namespace cordon {
namespace {

constexpr size_t kMessageLimit = 8 * kHighWater;

Flow mcp_flow(const QueueSizes& queues) {
  return plan_flow(queues, Mode::mcp, kMessageLimit);
}

TEST(FlowControl, PausesTheClientAndWatchesItWhileTheServerIsBehind) {
  const Flow below = mcp_flow({.to_server = kHighWater - 1});
  EXPECT_TRUE(below.read_client);
  EXPECT_FALSE(below.watch_client_hang_up);
  const Flow full = mcp_flow({.to_server = kHighWater - 1, .held_for_server = 1});
  EXPECT_FALSE(full.read_client);
  EXPECT_TRUE(full.watch_client_hang_up);
}

TEST(FlowControl, PausesTheServerWhileItsOutputWaits) {
  EXPECT_TRUE(mcp_flow({.to_client = kHighWater - 1}).read_server);
  EXPECT_FALSE(mcp_flow({.to_client = kHighWater}).read_server);
  EXPECT_FALSE(plan_flow({.held_for_client = kHighWater}, Mode::undecided, kMessageLimit).read_server);
}

TEST(FlowControl, KeepsReadingAPeerThatHasALargeMessageWaiting) {
  EXPECT_TRUE(mcp_flow({.to_client = kMessageLimit + kHighWater}).read_client);
  EXPECT_TRUE(mcp_flow({.to_server = kMessageLimit + kHighWater}).read_server);
}

TEST(FlowControl, PausesAPeerThatNeverReadsCordonsAnswers) {
  EXPECT_FALSE(mcp_flow({.to_client = 3 * kMessageLimit}).read_client);
  EXPECT_FALSE(mcp_flow({.to_server = 3 * kMessageLimit}).read_server);
  EXPECT_TRUE(plan_flow({.to_client = 3 * kMessageLimit}, Mode::bytes, kMessageLimit).read_client);
}

}  // namespace
}  // namespace cordon
