#pragma once

#include <memory>

#include "platform/bootstrap.hpp"

namespace tutti::host {

/// A Bootstrap that also knows the cores of the real machine.
class LocalBootstrap : public platform::Bootstrap {
 public:
  /// The hardware thread on which this rank was started, or -1. It is free to leave it.
  virtual int home_core() const = 0;
  /// How many of the job's threads can run at once on this node, by affinity and cgroup quota.
  virtual int usable_cores() const = 0;
};

/// Joins the job that the environment names, or makes a job of one rank if there is no launcher.
/// Waits for no other rank. Throws an Error if the job cannot be joined. If `stdout` goes to
/// the launcher and is fully buffered, it is flushed and made line-buffered.
///
/// The rank counts as active from here until `set_active(false)`, and is taken while the result
/// lives. Joining again after that starts a new job, with fresh memory, that every rank must join.
/// `network` becomes that of its JobInfo.
std::unique_ptr<LocalBootstrap> join_job(std::string network = {});

}  // namespace tutti::host
