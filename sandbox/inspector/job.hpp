#pragma once

#include "sandbox/inspector/certificates.hpp"
#include "sandbox/inspector/messages.hpp"
#include "sandbox/inspector/scrubber.hpp"

namespace cordon::inspector {

/// What all connections share.
struct Shared {
  const Setup& setup;
  const Scrubber& scrubber;
  Authority& authority;
  HostTrust& trust;
};

/// Serves one connection to its end, or until the gateway closes the job's channel. It blocks, so each has a
/// thread.
void serve_job(const Shared& shared, Job job);

}  // namespace cordon::inspector
