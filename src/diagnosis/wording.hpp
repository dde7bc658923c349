#pragma once

#include "diagnosis/testimony.hpp"

// One rank's Testimony in words.

namespace tutti::diagnosis {

struct Sentence {
  std::string text;  ///< As in "waits in MPI_Recv from rank 0, tag 22, on MPI_COMM_WORLD".
  std::string place;
  std::string topic;  ///< The start of the text, which many ranks may share: "waits in MPI_Recv".

  friend auto operator<=>(const Sentence&, const Sentence&) = default;
};

/// With a `ring` size, peers are named by their distance from the rank, as in "rank-1", so that all
/// ranks of a ring or a grid say the same.
std::vector<Sentence> put_into_words(const Testimony& testimony, std::optional<int> ring = {});

/// All of that in one line.
std::string state_of(const Testimony& testimony);

}  // namespace tutti::diagnosis
