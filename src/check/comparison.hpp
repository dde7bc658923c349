#pragma once

#include "check/collectives.hpp"
#include "check/digest.hpp"
#include "collective/task.hpp"
#include "op/reducer.hpp"

namespace tutti::check {

/// Where all members of a communicator compare their calls, as one group even if it has two.
struct Forum final : Object {
  Forum(collective::Services& services, const comm::Communicator& communicator);

  Ref<const group::Group> members;
  int first_peer;  ///< The member that the communicator's rank 0 names.
  collective::Channel channel;
};

/// One rank's part in comparing one call. It ends the job if the ranks disagree.
class Comparison final : public Object {
 public:
  Comparison(Forum& forum, const comm::Communicator& communicator, const Origin& origin,
             const Terms& terms, const Reporter& reporter);

  static collective::Task run(collective::Peers peers, Comparison* self, op::Reducer sum);

 private:
  struct Header {
    Origin origin;
    Digest common;
    std::uint64_t call = 0;
    std::uint64_t counts = 0;
    int root = undefined;  ///< A member.
    int given_root = undefined;
    bool abstains = false;  ///< Its root is MPI_PROC_NULL, and nothing else is significant.
    std::array<char, 24> operation{};
  };
  struct Block {
    int member;
    Digest digest;
  };
  struct Parcel {
    Origin origin;
    Digest digest;
  };

  /// Each rank's share of sums that tell whether all agree.
  struct Sums {
    /// Values are all equal if their variance is zero.
    struct Spread {
      std::uint64_t count = 0, sum = 0, squares = 0;

      void add(std::uint64_t value) { *this = {1, value, value * value}; }
      bool is_zero() const { return count * squares == sum * sum; }
    };

    Spread calls, arguments;
    std::uint64_t balance = 0;  ///< What is sent, less what is expected.
  };

  std::vector<Block> blocks_of(const std::vector<Terms::Transfer>& transfers) const;
  void take_sums();
  static collective::Task compare_headers(collective::Peers peers, Comparison* self);
  static collective::Task compare_blocks(collective::Peers peers, Comparison* self);
  void check_alike(int member, const Header& header, int other_member, const Header& other) const;
  void check_parcels(std::span<const Parcel> parcels, std::span<const Count> counts) const;
  int world_rank(int member) const { return forum_->members->at(member).rank; }

  Ref<Forum> forum_;
  std::string communicator_;
  const Reporter& reporter_;
  int own_member_;
  Header header_;
  std::vector<Block> sent_, expected_;  ///< By member, and then in the order of their pairing.
  Sums sums_;
};

}  // namespace tutti::check
