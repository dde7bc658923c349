#include "cli/watch/overseer.hpp"

#include "diagnosis/picture.hpp"

namespace tutti::cli {
namespace {

/// A rank that has stood still for 250 ms answers within 128 more. Any other is running.
constexpr std::chrono::milliseconds survey_time{600};
/// A suspect that takes longer is stopped, or has found something to do.
constexpr std::chrono::milliseconds time_to_answer{700};
/// Looking for suspects takes time in proportion to the job.
constexpr std::chrono::milliseconds inquest_interval{100};

}  // namespace

Overseer::Overseer(JobTitle title, Timeout timeout, Ask ask)
    : ranks_(title.ranks), timeout_(timeout), ask_(std::move(ask)), desk_(std::move(title)) {
  if (!timeout) return;
  timeout_at_ = Clock::now() + std::chrono::ceil<Clock::duration>(*timeout);
  last_survey_at_ = timeout_at_ - survey_time;
}

void Overseer::hear(diagnosis::Testimony testimony) {
  if (survey_ && testimony.question >= survey_->number)
    survey_->answers[testimony.rank] = testimony;
  const bool was_open = inquest_.is_open();
  inquest_.hear(std::move(testimony));
  if (was_open && !inquest_.is_open()) inquest_due_ = Clock::now() + inquest_interval;
}

Time Overseer::deadline() const {
  const Time survey_end = survey_ ? survey_->end : never;
  if (!is_on_duty_) return survey_end;
  const bool has_inquest = !survey_ && (inquest_.has_news() || inquest_.is_open());
  return std::min({survey_end, survey_ ? never : last_survey_at_, timeout_at_,
                   has_inquest ? inquest_due_ : never});
}

std::optional<Failure> Overseer::serve() {
  const Time now = Clock::now();
  if (desk_.admit_visitors() && !survey_) begin_survey(now);
  if (is_on_duty_ && now >= last_survey_at_ && !survey_) {
    last_survey_at_ = never;
    begin_survey(now);
  }
  const bool is_late = is_on_duty_ && now >= timeout_at_;
  if (survey_ && (is_late || now >= survey_->end || std::ssize(survey_->answers) == ranks_)) {
    last_picture_ = end_survey();
  }
  if (!is_on_duty_) return std::nullopt;
  if (!survey_) pursue_inquest(now);
  if (!inquest_.is_certain() && !is_late) return std::nullopt;
  is_on_duty_ = false;
  if (inquest_.is_certain())
    return Failure{1, diagnosis::describe_deadlock(inquest_.stuck(), ranks_)};
  return Failure{status_timed_out,
                 fmt::format("the job timed out after {} s{}",
                             timeout_.value_or(Clock::duration()).count(), last_picture_)};
}

void Overseer::begin_survey(Time now) {
  survey_ = Survey{++questions_, now + survey_time};
  ask_({questions_, {}});
}

/// Gives nothing for a job that shows no sign of MPI.
std::string Overseer::end_survey() {
  const diagnosis::Testimonies answers =
      std::exchange(survey_, std::nullopt).value_or(Survey{}).answers;
  const std::string picture = diagnosis::describe_job(answers, ranks_);
  desk_.answer(picture);
  const auto is_silent = [](const auto& answer) {
    using enum diagnosis::Testimony::State;
    return answer.second.state == unborn || answer.second.state == ended;
  };
  return std::ranges::count_if(answers, is_silent) == ranks_ ? std::string() : picture;
}

void Overseer::pursue_inquest(Time now) {
  if (now < inquest_due_) return;
  if (inquest_.is_open()) inquest_.give_up();
  if (!inquest_.has_news()) return;
  const std::optional<diagnosis::Question> question = inquest_.suspect(++questions_);
  inquest_due_ = now + (question ? time_to_answer : inquest_interval);
  if (question) ask_(*question);
}

}  // namespace tutti::cli
