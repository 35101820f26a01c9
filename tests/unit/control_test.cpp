#include <fcntl.h>
#include <gtest/gtest.h>

#include "sandbox/linux/control/launch.hpp"
#include "sandbox/linux/control/messages.hpp"

namespace cordon::control {
namespace {

Fd null_device() {
  return Fd(open("/dev/null", O_RDONLY | O_CLOEXEC));
}

std::string encoded(const FromInit& message) {
  Encoder encoder;
  encoder.put(message);
  return encoder.bytes;
}

FromInit decoded(const std::string& bytes, size_t descriptors) {
  std::vector<Fd> fds;
  while (fds.size() < descriptors) fds.push_back(null_device());
  return Decoder(bytes, std::move(fds)).finish<FromInit>();
}

TEST(Control, CarriesAQuestionAndItsAnswer) {
  const auto [gateway, init] = make_channel();
  const Fd answers =
      ask<FromInit>(init.get(), ConnectTcp{.address = "::1", .port = 443, .is_blocking = true});
  const auto question = std::get<ConnectTcp>(*receive<FromInit>(gateway.get()));
  EXPECT_EQ(question.address, "::1");
  EXPECT_EQ(question.port, 443);
  EXPECT_TRUE(question.is_blocking);
  reply_to(question, {.error = 7});
  EXPECT_EQ(receive<Result>(answers.get())->error, 7);
}

TEST(Control, RefusesAMessageThatIsShortOrLongOrHasTheWrongDescriptors) {
  const std::string bytes = encoded(RenameOnHost{"/a", "/b"});
  EXPECT_EQ(std::get<RenameOnHost>(decoded(bytes, 1)).to, "/b");
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decoded(bytes.substr(0, size), 1), ProtocolError) << size;
  EXPECT_THROW(decoded(bytes + '\0', 1), ProtocolError);
  EXPECT_THROW(decoded(bytes, 0), ProtocolError);
  EXPECT_THROW(decoded(bytes, 2), ProtocolError);
}

TEST(Control, RefusesValuesOutOfRange) {
  EXPECT_THROW(decoded(std::string(1, std::variant_size_v<FromInit>), 0), ProtocolError);
  std::string violation = encoded(Violation{.operation = "open", .target = "/a", .rule = "a rule"});
  EXPECT_NO_THROW(decoded(violation, 0));
  violation[1] = static_cast<char>(ViolationKind::limit) + 1;
  EXPECT_THROW(decoded(violation, 0), ProtocolError);
  std::string failed = encoded(Failed{"why"});
  failed.back() = 2;
  EXPECT_THROW(decoded(failed, 0), ProtocolError);
  EXPECT_THROW(decoded(encoded(Failed{"why", 0}), 0), ProtocolError);
  EXPECT_THROW(decoded(encoded(ConnectTcp{"a.test", 443}), 1), ProtocolError);
  EXPECT_THROW(decoded(encoded(ConnectTcp{"127.0.0.1", 0}), 1), ProtocolError);
}

TEST(Control, RefusesPathsThatRulesWouldMisread) {
  for (const std::string& path :
       std::vector<std::string>{"", "a", "/a/../b", "/a/./b", "/a//b", "/a/", {"/a\0b", 4}}) {
    EXPECT_THROW(decoded(encoded(MountReopenedPath{path}), 1), ProtocolError) << path;
    EXPECT_THROW(decoded(encoded(AccessRefused{{ViolationKind::file_read, "open", path, "a rule"}}), 1),
                 ProtocolError)
        << path;
    EXPECT_THROW(decoded(encoded(RenameOnHost{"/a", path}), 1), ProtocolError) << path;
    EXPECT_THROW(decoded(encoded(ConnectHostSocket{path, {}}), 2), ProtocolError) << path;
  }
}

TEST(Control, RefusesMessagesOutOfTurn) {
  Phase phase = Phase::setting_up;
  EXPECT_THROW(next_phase(phase, MountReopenedPath{}), ProtocolError);
  EXPECT_THROW(next_phase(phase, Started{}), ProtocolError);
  phase = next_phase(phase, Ready{});
  EXPECT_THROW(next_phase(phase, Exited{}), ProtocolError);
  phase = next_phase(next_phase(phase, Violation{}), Started{});
  EXPECT_EQ(phase, Phase::running);
  EXPECT_THROW(next_phase(phase, Ready{}), ProtocolError);
  phase = next_phase(next_phase(phase, Exited{}), Violation{});
  EXPECT_EQ(phase, Phase::ended);
  EXPECT_THROW(next_phase(phase, Exited{}), ProtocolError);
  EXPECT_THROW(next_phase(phase, Failed{}), ProtocolError);
}

TEST(Control, AViolationOfAnySizeFitsAndALargerPacketIsRefused) {
  const auto [gateway, init] = make_channel();
  const std::string large(100'000, 'x');
  report(init.get(), {.operation = "open", .target = large, .rule = large});
  EXPECT_EQ(std::get<Violation>(*receive<FromInit>(gateway.get())).target.size(), 8192U);
  ASSERT_TRUE(send_packet(init.get(), large, {}, Wait::no));
  EXPECT_THROW(receive<FromInit>(gateway.get()), ProtocolError);
}

TEST(Control, AReplyNeverWaitsForTheAsker) {
  auto [full, unread] = make_channel();
  size_t queued = 0;
  while (send<Result>(full.get(), {}, Wait::no)) ++queued;
  reply_to(MountReopenedPath{"/a", std::move(full)}, {});
  size_t received = 0;
  while (receive<Result>(unread.get())) ++received;
  EXPECT_EQ(received, queued);
}

TEST(Control, TheRulesArriveInInitAsTheyWere) {
  Launch sent;
  sent.rules.protect = {{PathPattern("/p/[id]", "**.PEM/x?", PathPattern::Case::ignored),
                         {RuleSource::Kind::protected_name, "name"},
                         true}};
  sent.arguments = {std::string(70'000, 'a'), ""};
  sent.options.limits.open_files = 9;
  const auto [gateway, init] = make_channel();
  send_launch(gateway.get(), sent);
  const Launch launch = receive_launch(init.get());
  const FileRule& rule = launch.rules.protect.all().at(0);
  EXPECT_TRUE(rule.pattern.match(components_of("/p/[id]/a/b.pem/x1")));
  EXPECT_FALSE(rule.pattern.match(components_of("/p/i/a/b.pem/x1")));
  EXPECT_EQ(rule.source.label(), "protected path: name");
  EXPECT_TRUE(rule.unless_folder);
  EXPECT_EQ(launch.arguments, sent.arguments);
  EXPECT_EQ(launch.options.limits.open_files, 9U);
  EXPECT_FALSE(launch.options.limits.processes);
}

}  // namespace
}  // namespace cordon::control
