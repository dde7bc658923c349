#pragma once

#include "diagnosis/testimony.hpp"

namespace tutti::diagnosis {

/// Makes sure of a deadlock.
///
/// Testimonies are of different times, so ranks that look stuck by them are only suspects, and are
/// asked again. If each then has the epoch that it had before, there was a moment when all stood as
/// they said. Each has polled since, so nothing lay in shared memory for it; and if their balances
/// add up to zero, nothing was under way between them on the link.
class Inquest {
 public:
  explicit Inquest(int job_size) : job_size_(job_size) {}

  void hear(Testimony testimony);

  /// Whether anything was heard that `suspect` has not seen.
  bool has_news() const { return has_news_; }
  /// The question to put to the ranks that look stuck, if there are any and none is open.
  std::optional<Question> suspect(std::uint64_t number);
  bool is_open() const { return !epochs_.empty() && !is_certain_; }
  /// Closes the question, and takes those who have not answered it for running.
  void give_up();

  bool is_certain() const { return is_certain_; }
  /// Once it is certain.
  Testimonies stuck() const;

 private:
  void conclude();

  int job_size_;
  Testimonies testimonies_;
  bool has_news_ = false;
  bool is_certain_ = false;
  int widenings_ = 0;

  // Of the open question.
  std::uint64_t number_ = 0;
  std::map<int, std::uint64_t> epochs_;  ///< Of the suspects that wait, before it.
  std::size_t unanswered_ = 0;
};

}  // namespace tutti::diagnosis
