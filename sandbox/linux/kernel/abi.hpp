#pragma once

// Kernel interface values that are newer than the oldest supported headers.

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>

#include <cstdint>

namespace cordon::abi {

inline constexpr unsigned kSeccompWaitKillableRecv = 1U << 5;
inline constexpr unsigned long kSeccompNotifySetFlags = _IOW('!', 4, std::uint64_t);
inline constexpr std::uint64_t kSeccompNotifySyncWakeUp = 1;
inline constexpr unsigned kPidfdThread = O_EXCL;
inline constexpr unsigned kMemfdExec = 0x10;

inline constexpr std::uint64_t kLandlockRefer = 1ULL << 13;
inline constexpr std::uint64_t kLandlockTruncate = 1ULL << 14;
inline constexpr std::uint64_t kLandlockResolveUnix = 1ULL << 16;
inline constexpr std::uint64_t kLandlockBindAndConnectTcp = 3;
inline constexpr std::uint64_t kLandlockScopeSignal = 1ULL << 1;

/// Set in the number of a call that is made through the x32 ABI.
inline constexpr unsigned kX32Bit = 0x40000000;
// From 424 on, every architecture numbers its calls alike.
inline constexpr int kSysFchmodat2 = 452;
/// mseal. Later calls include new ways to change files (setxattrat, file_setattr) and are answered ENOSYS.
inline constexpr unsigned kLastReviewedSyscall = 462;

/// Makes the kernel restart the call or fail it with EINTR, as the pending signal's handler asks.
inline constexpr int kRestartSyscall = 512;

/// struct sched_attr, which the C library declares only from version 2.41.
struct SchedulerAttributes {
  std::uint32_t size;
  std::uint32_t policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::uint32_t priority;
  std::uint64_t runtime;
  std::uint64_t deadline;
  std::uint64_t period;
};

// The first argument of ioprio_set.
inline constexpr int kIoPriorityProcess = 1;
inline constexpr int kIoPriorityGroup = 2;
inline constexpr int kIoPriorityUser = 3;

/// F_SETDELEG, from Linux 6.19.
inline constexpr int kSetDelegation = 1040;

}  // namespace cordon::abi
