#pragma once

#include <functional>

#include "cli/run/roster.hpp"
#include "cli/watch/status_desk.hpp"
#include "diagnosis/inquest.hpp"

namespace tutti::cli {

/// The judge of a real job, in the one process that hears from all its hosts. It finds deadlocks,
/// keeps the time limit, and answers `tutti status`.
class Overseer {
 public:
  using Timeout = std::optional<std::chrono::duration<double>>;
  /// Passes a question on to the rosters.
  using Ask = std::function<void(const diagnosis::Question&)>;

  Overseer(JobTitle title, Timeout timeout, Ask ask);

  void hear(diagnosis::Testimony testimony);
  /// The job is ending for another reason.
  void stand_down() { is_on_duty_ = false; }

  /// `serve` is to be called after `hear`, when this is readable, and when the deadline passes.
  const host::Descriptor& descriptor() const { return desk_.descriptor(); }
  Time deadline() const;
  /// Gives, once, the deadlock or the timeout that ends the job.
  std::optional<Failure> serve();

 private:
  /// A question to all ranks.
  struct Survey {
    std::uint64_t number;
    Time end;
    diagnosis::Testimonies answers;
  };

  void begin_survey(Time now);
  void pursue_inquest(Time now);

  int ranks_;
  Timeout timeout_;
  Ask ask_;
  StatusDesk desk_;
  diagnosis::Inquest inquest_{ranks_};
  std::uint64_t questions_ = 0;
  Time inquest_due_ = at_once;
  std::optional<Survey> survey_;
  Time last_survey_at_ = never;  ///< For the time limit, shortly before it.
  Time timeout_at_ = never;
  std::string last_picture_;
  bool has_seen_mpi_ = false;
  bool is_on_duty_ = true;
};

}  // namespace tutti::cli
