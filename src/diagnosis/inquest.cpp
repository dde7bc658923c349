#include "diagnosis/inquest.hpp"

#include <algorithm>
#include <utility>

#include "diagnosis/stuck.hpp"

namespace tutti::diagnosis {
namespace {

/// A question with more would not fit a packet. It is put when more ranks have joined the deadlock.
constexpr std::size_t most_suspect_runs = 2000;
constexpr int most_widenings = 2;

}  // namespace

void Inquest::hear(Testimony testimony) {
  const int rank = testimony.rank;
  if (is_certain_ || rank < 0 || rank >= job_size_) return;
  has_news_ = true;
  Testimony& known = testimonies_[rank];
  const bool had_answered = known.question == number_;
  known = std::move(testimony);
  const auto suspect = epochs_.find(rank);
  if (suspect == epochs_.end()) return;
  if (known.state != Testimony::State::waiting || known.epoch != suspect->second ||
      known.question > number_ || (had_answered && known.question != number_)) {
    epochs_.clear();
  } else if (!had_answered && known.question == number_ && --unanswered_ == 0) {
    conclude();
  }
}

std::optional<Question> Inquest::suspect(std::uint64_t number) {
  if (!epochs_.empty()) return std::nullopt;
  has_news_ = false;
  std::vector<int> suspects = find_stuck(testimonies_, job_size_);
  std::erase_if(suspects, [this](int rank) {
    return testimonies_.at(rank).state == Testimony::State::ended;
  });
  Question question{number, RankSet::of(suspects)};
  if (suspects.empty() || question.suspects.runs.size() > most_suspect_runs) return std::nullopt;
  for (const int rank : suspects) epochs_[rank] = testimonies_.at(rank).epoch;
  number_ = number;
  unanswered_ = suspects.size();
  return question;
}

void Inquest::give_up() {
  for (const auto& [rank, epoch] : std::exchange(epochs_, {})) {
    if (testimonies_.at(rank).question != number_) testimonies_.erase(rank);
  }
  has_news_ = true;
}

Testimonies Inquest::stuck() const {
  Testimonies stuck;
  for (const auto& [rank, testimony] : testimonies_) {
    if (epochs_.contains(rank) || testimony.state == Testimony::State::ended) {
      stuck.emplace(rank, testimony);
    }
  }
  return stuck;
}

void Inquest::conclude() {
  const Testimonies answers = stuck();
  Count under_way = 0;
  for (const auto& [rank, testimony] : answers) under_way += testimony.balance;
  is_certain_ = under_way == 0 && find_stuck(answers, job_size_).size() == answers.size();
  // Ranks that came to a halt a moment later belong in the picture, but cannot put it off for long.
  if (is_certain_ && find_stuck(testimonies_, job_size_).size() > answers.size()) {
    is_certain_ = ++widenings_ > most_widenings;
  }
  if (!is_certain_) epochs_.clear();
}

}  // namespace tutti::diagnosis
