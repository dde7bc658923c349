#pragma once

#include <functional>
#include <string>

#include "datatype/constructors.hpp"

namespace tutti::io {

using datatype::Datatype;

class Conversion;

/// How data is stored in a file. This class stores it as memory does.
class Representation : public Object {
 public:
  explicit Representation(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  /// Null if there is nothing to convert.
  virtual const Conversion* conversion() const { return nullptr; }

  /// The file's bytes for `count` elements.
  virtual Count size_of(Count count, const Datatype& type) const { return type.packed_size(count); }
  /// Where the bytes of `type` lie in a file. `constants` are those of the caller's ABI.
  virtual Ref<const Datatype> in_file(const Datatype& type,
                                      const datatype::ArrayConstants& /*constants*/) const {
    return &type;
  }

 private:
  std::string name_;
};

/// A representation that differs from memory's. Nothing in the file is padded or aligned.
class Conversion : public Representation {
 public:
  using Representation::Representation;

  const Conversion* conversion() const final { return this; }
  Count size_of(Count count, const Datatype& type) const final;
  Ref<const Datatype> in_file(const Datatype& type,
                              const datatype::ArrayConstants& constants) const final;

  virtual void encode(const void* origin, Count count, const Datatype& type,
                      std::byte* to) const = 0;
  /// Converts the basic elements that are whole in `bytes`, and returns their size in memory.
  virtual Count decode(const std::byte* from, Count bytes, void* origin,
                       const Datatype& type) const = 0;

 protected:
  /// The first basic elements of an array, in each measure.
  struct Prefix {
    Count items = 0;
    Count memory_bytes = 0;
    Count file_bytes = 0;
  };
  /// The longest whose `measure` is at most `limit`. `type` is not empty.
  Prefix longest_prefix(const Datatype& type, Count Prefix::*measure, Count limit) const;

  /// `basic` is not a pair.
  virtual Count extent_of(datatype::Basic basic) const = 0;
  virtual Count element_size(const Datatype& type) const;
};

Ref<const Representation> make_external32();

/// The functions of MPI_Register_datarep, which throw if the user's fail.
struct UserConversions {
  /// Converts `items` basic elements, from number `position` on in the array at `origin`.
  using Convert = std::function<void(void* origin, const Datatype& type, Count items,
                                     std::byte* file_bytes, Count position)>;

  Convert read;  ///< Either may be empty, for bytes that stay as they are.
  Convert write;
  std::function<Count(datatype::Basic)> extent;
};

Ref<const Representation> make_user_representation(std::string name, UserConversions functions);

}  // namespace tutti::io
