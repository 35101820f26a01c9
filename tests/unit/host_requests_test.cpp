// Requests that only a broker which has been taken over would send.

#include "sandbox/linux/outside/host_requests.hpp"

#include <gtest/gtest.h>

#include "../fuzz/resolver_rig.hpp"
#include "sandbox/net/sockets.hpp"

namespace cordon {
namespace {

class HostRequest : public testing::Test, protected ResolverRig {
 protected:
  HostRequest() {
    survey.writable_roots = {root + "/d"};
    survey.rules.allow_write = {{PathPattern(root + "/d"), {}}};
    survey.rules.protect = {{PathPattern("/", "**/.git/config"), {}}, {PathPattern("/", "**/.bashrc"), {}}};
    survey.rules.allow_socket = {{PathPattern(root + "/d"), {}}};
  }

  int rename(const std::string& from, const std::string& to) const {
    auto [answers, reply_channel] = control::make_channel();
    HostRequests(survey).rename({.from = join_path(root, from),
                                 .to = join_path(root, to),
                                 .reply_channel = std::move(reply_channel)});
    return control::receive<control::Result>(answers.get())->error;
  }

  int change(control::ChangeOnHost::Act act, const std::string& name) const {
    auto [answers, reply_channel] = control::make_channel();
    HostRequests(survey).change(
        {.act = act, .path = join_path(root, name), .mode = 0700, .reply_channel = std::move(reply_channel)},
        [] {});
    return control::receive<control::Result>(answers.get())->error;
  }

  Fd listen_at(const std::string& name) const {
    Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const SocketAddress address = SocketAddress::of_path(magic_path(folder) + "/" + name);
    EXPECT_EQ(bind(listener.get(), address.get(), address.length), 0);
    listen(listener.get(), 1);
    return listener;
  }

  int connect_to(const std::string& name) const {
    auto [answers, reply_channel] = control::make_channel();
    HostRequests(survey).connect(
        {join_path(root, name), Fd(socket(AF_UNIX, SOCK_STREAM, 0)), std::move(reply_channel)});
    return control::receive<control::Result>(answers.get())->error;
  }

  Survey survey;
};

TEST_F(HostRequest, ARenameStaysWithinTheGrants) {
  add_symlink("d/up", "..");
  EXPECT_EQ(rename("d/f", "new"), EXDEV);
  EXPECT_EQ(rename("f", "d/new"), EXDEV);
  EXPECT_EQ(rename("d/f", "d/up/new"), EXDEV);
  EXPECT_EQ(rename("d/f", "d/.bashrc"), EXDEV);
  EXPECT_EQ(rename("d/up", "d/.git"), EXDEV);
  EXPECT_EQ(rename("d/f", "d/d/new"), 0);
  EXPECT_EQ(type_at(root + "/d/d/new"), FileType::other);
}

TEST_F(HostRequest, OnlyAGrantedEntryOfAHiddenFolderIsChanged) {
  using enum control::ChangeOnHost::Act;
  add_symlink("up", ".");
  for (const char* name : {"/granted", "/.bashrc", "/up/other"})
    survey.rules.allow_write.push_back({PathPattern(root + name), {}});
  EXPECT_EQ(change(make_file, "granted"), EPERM) << "without a private home";
  survey.rules.private_home.users_folders = {{PathPattern(root), {RuleSource::Kind::users_folder}}};
  survey.rules.private_home.shown = survey.rules.allow_write;
  for (const auto act : {make_file, make_folder, remove_file, remove_folder}) {
    EXPECT_EQ(change(act, "f"), EPERM);
    EXPECT_EQ(change(act, ".bashrc"), EPERM);
    EXPECT_EQ(change(act, "up/other"), ELOOP);
  }
  for (const auto act : {make_file, make_folder})
    EXPECT_EQ(change(act, "d/new"), EPERM) << "the broker does that itself";
  EXPECT_EQ(change(remove_file, "d/.bashrc"), EPERM);
  EXPECT_EQ(change(remove_file, "d/f"), 0) << "an old mount may keep it busy in the sandbox";
  EXPECT_EQ(change(make_file, "granted"), 0);
  EXPECT_EQ(type_at(root + "/granted"), FileType::other);
  EXPECT_EQ(change(remove_file, "granted"), 0);
  EXPECT_EQ(type_at(root + "/granted"), FileType::missing);
}

TEST_F(HostRequest, OnlyAnAllowedSocketIsConnected) {
  const std::array listeners{listen_at("other.sock"), listen_at("d/allowed.sock")};
  add_symlink("d/alias.sock", "../other.sock");
  add_symlink("d/up", "..");
  EXPECT_EQ(connect_to("other.sock"), EPERM);
  EXPECT_EQ(connect_to("d/alias.sock"), ELOOP);
  EXPECT_EQ(connect_to("d/up/other.sock"), ELOOP);
  EXPECT_EQ(connect_to("d/allowed.sock"), 0);
}

}  // namespace
}  // namespace cordon
