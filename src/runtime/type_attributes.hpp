#pragma once

#include <map>

#include "comm/attributes.hpp"
#include "datatype/datatype.hpp"

namespace tutti::runtime {

/// The attributes of datatypes. Few types have any, so they are kept here and not in each type.
class TypeAttributes {
 public:
  /// Keeps its type alive. A callback may free the type, so hold a Ref while one can run.
  struct Entry final : Object {
    explicit Entry(const datatype::Datatype& owner) : type(&owner) {}

    Ref<const datatype::Datatype> type;
    comm::Attributes attributes{comm::OwnerKind::datatype};
  };

  /// Null if the type has never had an attribute.
  Ref<Entry> find(const datatype::Datatype& type) const;
  Ref<Entry> find_or_add(const datatype::Datatype& type);

  // These three run the user's callbacks, and throw CallbackError.

  /// `duplicate` has a handle already.
  void copy(const datatype::Datatype& original, const datatype::Datatype& duplicate);
  void clear(const datatype::Datatype& type);
  /// For MPI_Finalize, as the user cannot free these types.
  void clear_predefined();

 private:
  std::map<const datatype::Datatype*, Ref<Entry>> entries_;
};

}  // namespace tutti::runtime
