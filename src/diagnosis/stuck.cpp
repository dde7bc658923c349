#include "diagnosis/stuck.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tutti::diagnosis {
namespace {

using State = Testimony::State;

/// Starts with the ranks that do not wait, and frees each rank whose needs the free ones could
/// meet. Each need is visited once, and each distinct set of sources once for each rank.
class Thaw {
 public:
  Thaw(const Testimonies& testimonies, int job_size, JobId job)
      : ranks_(static_cast<std::size_t>(job_size)) {
    bool hears_from_outside = false;
    for (const auto& [rank, testimony] : testimonies) {
      const bool waits = testimony.state == State::waiting && testimony.job == job;
      if (!waits && testimony.state != State::ended) continue;
      ranks_.at(rank).testimony = &testimony;
      hears_from_outside |= testimony.meets_jobs;
    }
    for (int rank = 0; rank < job_size; ++rank) file_needs(rank);
    if (hears_from_outside) meet_each(for_anyone_);
    while (!freed_.empty()) {
      const int rank = freed_.back();
      freed_.pop_back();
      let_help(rank);
    }
  }

  /// Empty if they have all ended.
  std::vector<int> stuck() const {
    std::vector<int> stuck;
    bool one_waits = false;
    bool one_never_finalizes = false;
    for (const Rank& rank : ranks_) {
      if (rank.is_free || rank.testimony->state != State::waiting) continue;
      one_waits = true;
      one_never_finalizes |= !rank.testimony->finalizing;
    }
    for (int rank = 0; one_waits && rank < std::ssize(ranks_); ++rank) {
      if (!ranks_[rank].is_free || (one_never_finalizes && is_finalizing(rank)))
        stuck.push_back(rank);
    }
    return stuck;
  }

 private:
  using Claims = std::vector<std::size_t>;  ///< Indices into `claims_`.

  struct Rank {
    const Testimony* testimony = nullptr;
    bool is_free = false;
    Claims asked_of_it;
  };
  struct Thread {
    int rank;
    std::size_t unmet;
  };
  struct Claim {
    std::size_t thread;
    bool is_met = false;
  };

  void file_needs(int rank) {
    const Testimony* testimony = ranks_[rank].testimony;
    if (testimony == nullptr || testimony->may_wake) return set_free(rank);
    for (const Wait& wait : testimony->waits) {
      if (wait.needs.empty()) return set_free(rank);
      threads_.push_back({rank, wait.needs_all ? wait.needs.size() : 1});
      for (const Need& need : wait.needs) file_need(need);
    }
  }

  void file_need(const Need& need) {
    const std::size_t claim = claims_.size();
    claims_.push_back({threads_.size() - 1});
    const int peer = need.address.peer;
    if (need.kind == Need::Kind::outside) return meet(claim);
    if (need.kind == Need::Kind::mismatch) return;
    if (need.kind == Need::Kind::receive && peer == any_source) {
      for_sources_[need.sources].push_back(claim);
    } else if (!need.is_for_one_rank() || peer < 0 || peer >= std::ssize(ranks_)) {
      for_anyone_.push_back(claim);
    } else {
      ranks_[peer].asked_of_it.push_back(claim);
      const Testimony* helper = ranks_[peer].testimony;
      if (need.kind == Need::Kind::joint && helper != nullptr && helper->reactive) {
        for_anyone_.push_back(claim);
      }
    }
  }

  void let_help(int rank) {
    meet_each(for_anyone_);
    for (const std::size_t claim : ranks_[rank].asked_of_it) {
      if (!is_finalizing(rank) || is_finalizing(threads_[claims_[claim].thread].rank)) meet(claim);
    }
    if (is_finalizing(rank)) return;
    std::erase_if(for_sources_, [&](const auto& entry) {
      if (!entry.first.empty() && !entry.first.contains(rank)) return false;
      for (const std::size_t claim : entry.second) meet(claim);
      return true;
    });
  }

  bool is_finalizing(int rank) const {
    const Testimony* testimony = ranks_[rank].testimony;
    return testimony != nullptr && testimony->finalizing && !testimony->may_wake;
  }

  void meet_each(Claims& claims) {
    for (const std::size_t claim : std::exchange(claims, {})) meet(claim);
  }

  void meet(std::size_t claim) {
    if (std::exchange(claims_[claim].is_met, true)) return;
    Thread& thread = threads_[claims_[claim].thread];
    if (thread.unmet > 0 && --thread.unmet == 0) set_free(thread.rank);
  }

  void set_free(int rank) {
    if (!std::exchange(ranks_[rank].is_free, true)) freed_.push_back(rank);
  }

  std::vector<Rank> ranks_;
  std::vector<Thread> threads_;
  std::vector<Claim> claims_;
  Claims for_anyone_;
  std::map<RankSet, Claims> for_sources_;
  std::vector<int> freed_;  ///< Those that have yet to help.
};

/// A rank in MPI_Finalize waits for all others, which makes no cycle worth showing.
std::optional<int> next_in_cycle(const Testimony& testimony, const Testimonies& stuck) {
  for (const Wait& wait : testimony.waits) {
    for (const Need& need : wait.needs) {
      const auto peer = stuck.find(need.address.peer);
      if (need.kind != Need::Kind::mismatch && peer != stuck.end() && !peer->second.finalizing) {
        return peer->first;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

// Behind a script, some ranks may be in their next program already.
std::vector<int> find_stuck(const Testimonies& testimonies, int job_size) {
  std::set<JobId> jobs;
  for (const auto& [rank, testimony] : testimonies) {
    if (testimony.state != State::waiting || !jobs.insert(testimony.job).second) continue;
    std::vector<int> stuck = Thaw(testimonies, job_size, testimony.job).stuck();
    if (!stuck.empty()) return stuck;
  }
  return {};
}

std::vector<int> find_cycle(const Testimonies& stuck) {
  std::set<int> visited;
  for (const auto& [start, testimony] : stuck) {
    std::vector<int> path;
    std::optional<int> rank = start;
    for (; rank && visited.insert(*rank).second; rank = next_in_cycle(stuck.at(*rank), stuck)) {
      path.push_back(*rank);
    }
    if (const auto entry = std::ranges::find(path, rank); entry != path.end()) {
      std::rotate(entry, std::min_element(entry, path.end()), path.end());
      return {entry, path.end()};
    }
  }
  return {};
}

}  // namespace tutti::diagnosis
