#pragma once

#include <functional>
#include <memory>

#include "cli/run/keeper.hpp"
#include "cli/run/plan.hpp"

namespace tutti::cli {

/// Runs the job to its end, and returns its exit status.
///
/// The work is split over two processes. This one forwards output, and may block on a slow reader.
/// Its child, the keeper, starts and watches the ranks, and never blocks. Each ends the job if the
/// other is killed, which one process could not do for itself.
int launch(const Plan& plan);

// The steps of that, which a job on other hosts takes too.

/// Blocks all signals: in children for good, and in a launcher until its handlers are in place.
Inheritance prepare_to_fork();

std::vector<Writer> writers_of(const Plan& plan);

/// What the child does. It returns the job's exit status, and must not throw.
using KeeperWork = std::function<int(KeeperLinks&)>;

struct KeeperProcess {
  pid_t process = 0;
  host::Descriptor notices;
  host::Descriptor reports;
};
KeeperProcess fork_keeper(std::unique_ptr<Output>& output, const KeeperWork& work);

/// Whether the child is told of SIGTSTP and SIGCONT, as ranks are beyond the terminal's reach.
enum class Suspension { unnoticed, relayed };
/// Forks the keeper, and passes signals on to it and forwards output until it has ended.
int launch_with(std::unique_ptr<Output> output, Suspension suspension, bool writes_report,
                const KeeperWork& work);

}  // namespace tutti::cli
