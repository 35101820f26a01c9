#include "gateway/report/audit_reader.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <thread>

#include "gateway/report/audit_log.hpp"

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

}  // namespace
}  // namespace cordon
