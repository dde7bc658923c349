// Copies between Java's arrays and native memory. None pins an array.
#pragma once

#include <jni.h>

#include <vector>

namespace tutti::java {

/// In the order of ElementType.java. The last two are pairs of longs.
enum class Type { int8, int16, int32, int64, float32, float64, indexed_int64, indexed_float64 };

/// Elements of an array or of a direct buffer, whose bounds the Java side has checked.
struct Region {
  jobject data;
  bool is_direct;
  jint offset;
  jint length;
};

template <class Array, class Element, class Accessor>
void access(JNIEnv* env, Accessor accessor, const Region& region, void* memory, int words = 1) {
  (env->*accessor)(static_cast<Array>(region.data), region.offset * words, region.length * words,
                   static_cast<Element*>(memory));
}

inline void read_array(JNIEnv* env, Type type, const Region& from, void* to) {
  switch (type) {
    case Type::int8: return access<jbyteArray, jbyte>(env, &JNIEnv::GetByteArrayRegion, from, to);
    case Type::int16:
      return access<jshortArray, jshort>(env, &JNIEnv::GetShortArrayRegion, from, to);
    case Type::int32: return access<jintArray, jint>(env, &JNIEnv::GetIntArrayRegion, from, to);
    case Type::int64: return access<jlongArray, jlong>(env, &JNIEnv::GetLongArrayRegion, from, to);
    case Type::float32:
      return access<jfloatArray, jfloat>(env, &JNIEnv::GetFloatArrayRegion, from, to);
    case Type::float64:
      return access<jdoubleArray, jdouble>(env, &JNIEnv::GetDoubleArrayRegion, from, to);
    default: return access<jlongArray, jlong>(env, &JNIEnv::GetLongArrayRegion, from, to, 2);
  }
}

inline void write_array(JNIEnv* env, Type type, void* from, const Region& to) {
  switch (type) {
    case Type::int8: return access<jbyteArray, jbyte>(env, &JNIEnv::SetByteArrayRegion, to, from);
    case Type::int16:
      return access<jshortArray, jshort>(env, &JNIEnv::SetShortArrayRegion, to, from);
    case Type::int32: return access<jintArray, jint>(env, &JNIEnv::SetIntArrayRegion, to, from);
    case Type::int64: return access<jlongArray, jlong>(env, &JNIEnv::SetLongArrayRegion, to, from);
    case Type::float32:
      return access<jfloatArray, jfloat>(env, &JNIEnv::SetFloatArrayRegion, to, from);
    case Type::float64:
      return access<jdoubleArray, jdouble>(env, &JNIEnv::SetDoubleArrayRegion, to, from);
    default: return access<jlongArray, jlong>(env, &JNIEnv::SetLongArrayRegion, to, from, 2);
  }
}

/// Empty for null.
inline std::vector<int> ints_of(JNIEnv* env, jintArray array) {
  std::vector<int> ints(array == nullptr ? 0 : env->GetArrayLength(array));
  if (!ints.empty()) env->GetIntArrayRegion(array, 0, static_cast<jsize>(ints.size()), ints.data());
  return ints;
}

}  // namespace tutti::java
