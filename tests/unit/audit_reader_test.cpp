#include "gateway/report/audit_reader.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <thread>

#include "gateway/report/audit_log.hpp"
#include "gateway/report/audit_rotation.hpp"

namespace cordon {
namespace {

TEST(AuditReader, SeesEachRecordOnceWhileTheLogRotates) {
  constexpr int kRotations = 2000;
  std::string folder = testing::TempDir() + "cordon-audit-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::vector<std::string> paths = AuditLog::files(folder);
  std::atomic<int> seen = 0;
  std::thread writer([&] {
    for (int number = 0; number < kRotations; ++number) {
      std::ofstream(paths[2]) << R"({"format":1,"event":"violation","target":")" << number << "\"}\n";
      std::rename(paths[1].c_str(), paths[0].c_str());
      std::rename(paths[2].c_str(), paths[1].c_str());
      while (seen <= number) std::this_thread::yield();  // Or the record could be rotated out unread.
    }
  });
  AuditReader reader(folder, "");
  int out_of_turn = 0;
  for (; seen < kRotations; std::this_thread::yield()) {
    reader.read([&](const LoggedViolation& logged) {
      logged.record.target == std::to_string(seen) ? ++seen : ++out_of_turn;
    });
  }
  writer.join();
  EXPECT_EQ(out_of_turn, 0);
  for (const std::string& path : paths) std::remove(path.c_str());
  std::remove(folder.c_str());
}

/// Lines of 100 bytes each, numbered from `first` to `last`.
std::string audit_lines(const std::string& server, const std::string& event, int first, int last) {
  std::string lines;
  for (int number = first; number <= last; ++number) {
    std::string line = R"({"event":")" + event + R"(","target":"\"server\":\"decoy)" +
                       std::to_string(number) + R"(","server":")" + server + R"("})";
    line.resize(99, ' ');
    lines += line + "\n";
  }
  return lines;
}

TEST(AuditShares, KeepTheNewestLinesOfEachServer) {
  const std::string few = audit_lines("few", "call", 1, 2);
  const std::string all = few + audit_lines("a", "violation", 1, 50) + audit_lines("b", "violation", 1, 3) +
                          audit_lines("b", "connection", 1, 500);
  EXPECT_EQ(fair_share_of(all, all.size()), all);
  EXPECT_EQ(fair_share_of(all, 2200), few + audit_lines("a", "violation", 41, 50) +
                                          audit_lines("b", "violation", 1, 3) +
                                          audit_lines("b", "connection", 494, 500));
  EXPECT_EQ(fair_share_of(all, 600), few + audit_lines("a", "violation", 49, 50) +
                                         audit_lines("b", "violation", 3, 3) +
                                         audit_lines("b", "connection", 500, 500));
}

TEST(AuditShares, TakeDamagedLinesToo) {
  const std::string line = audit_lines("a", "call", 1, 1);
  EXPECT_EQ(fair_share_of(line + std::string(500, 'x') + "\n{\"server\":\"\\", 400),
            line + "{\"server\":\"\\");
}

}  // namespace
}  // namespace cordon
