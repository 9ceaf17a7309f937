#include "hardware/isa/encoding.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <random>

#include "hardware/isa/disassemble.h"
#include "hardware/isa/rules.h"
#include "tests/unit/hardware/iga/iga.h"

namespace genvk::hw {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Region kPacked{8, 8, 1};
constexpr std::array kOneOfEachLayout{kHaswell, kBroadwell, kSkylake};

void append(std::vector<uint8_t>& code, const auto& bits) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(&bits);
  code.insert(code.end(), bytes, bytes + sizeof bits);
}

Decoded decode_bits(const auto& bits, const Traits& traits) {
  return decode({reinterpret_cast<const uint8_t*>(&bits), sizeof bits}, traits);
}

std::vector<Instruction> decode_all(std::span<const uint8_t> code, const Traits& traits) {
  std::vector<Instruction> program;
  while (!code.empty()) {
    const Decoded decoded = decode(code, traits);
    EXPECT_EQ(decoded.error, "");
    program.push_back(decoded.inst);
    code = code.subspan(std::min<size_t>(decoded.size, code.size()));
  }
  return program;
}

Instruction add(unsigned dst, const Operand& addend) {
  return {.opcode = Opcode::Add,
          .exec_size = 8,
          .dst = grf(dst, 0, Type::D, stride(1)),
          .src = {grf(3, 0, Type::D, kPacked), addend}};
}

constexpr std::string_view kEveryGeneration = R"(
  (W&~f1.1.any8h) add (8|M8) (sat)r2.0<1>:f -r3.1<0;1,0>:f (abs)r4.0<8;8,1>:f {AccWrEn}
  cmp (16|M16) (ge)f1.0 null<1>:ud r127.0<0;1,0>:ud 0xDEADBEEF:ud {Switch}
  mov (4|M4) r2.3<4>:ub r9.2<16;4,4>:ub {NoDDChk,NoDDClr}
  mov (8|M0) r2.0<1>:w -3:w {Atomic,Breakpoint}
  mov (8|M0) r2.0<1>:w 0x76543210:v
  mov (4|M0) r2.0<1>:f 0x30201000:vf
  mov (8|M0) r2.0<1>:ud r[a0.0,-32]<1,0>:ud
  add (8|M0) r[a0.2,64]<1>:ud r[a0.1]<8;8,1>:ud r[a0.3,-512]<8;8,1>:ud
  mov (1|M0) f1.1<1>:uw sr0.1<0;1,0>:uw
  mov (8|M0) acc1.0<1>:f -(abs)acc0.0<8;8,1>:f
  add (4|M0) r2.0<1>:df r4.0<4;4,1>:df r6.1<0;1,0>:df
  math.sqt (8|M0) r2.0<1>:f r3.0<8;8,1>:f
  math.iqot (8|M0) r2.0<1>:d r3.0<8;8,1>:d r4.0<8;8,1>:d
  (f1.1) mad (8|M8) (lt)f1.1 (sat)r2.0<1>:f -r3.7<0;0>:f (abs)r4.0<2;1>:f -r5.3<0>:f
  mad (1|M0) r2.6<1>:f r3.2<0;0>:f r4.0<0;0>:f r5.7<0>:f
  bfe (8|M0) r2.0<1>:ud r3.0<2;1>:ud r4.0<2;1>:ud r127.0<1>:ud
  send (8|M0) r2:uw r4 0xC a0.0
  send (8|M0) null:uw r112 0x27 0x02000010 {EOT}
back:
  (W&f0.1) jmpi back
  (W) jmpi r3.1
  (W) wait n0.0<0;1,0>:ud
  nop
)";

constexpr std::string_view kSinceGen8 = R"(
top:
  (f0.0) if (16|M0) otherwise done
  else (16|M0) done done
otherwise:
  (f0.0) goto.b (16|M0) top done
  (~f1.0) break (32|M0) done end
  cont (16|M0) done end
done:
  join (16|M0) end
  endif (16|M0) end
  while (16|M0) top
end:
  xor (8|M0) r2.0<1>:ud ~r3.0<8;8,1>:ud r4.0<8;8,1>:ud
  mov (8|M0) r2.0<1>:hf 1.5:hf
  mov (4|M0) r2.0<1>:df 0x3FD5555555555555:df
  mov (4|M0) r2.0<1>:q -5:q
  mad (8|M0) r2.0<1>:df r3.1<0;0>:df r4.2<0;0>:df r6.0<1>:df
  madm (8|M0) r2.mme0:f r3.nomme:f r4.mme1:f -r5.mme7:f
)";

constexpr std::string_view kSinceGen9 = R"(
top:
  call (2|M0) r4.0 top
  mad (8|M0) r2.0<1>:hf r3.1<0;0>:hf r4.8<2;1>:hf r6.3<0>:hf
  mad (8|M0) r2.0<1>:f r3.2<0;0>:hf r4.0<2;1>:f r6.0<1>:hf
  send (8|M0) r2:uw r4 0xABCD000C 0x02106E01
  sends (16|M16) null:ud r4 r8 0xABCD008C 0x04025E01
  sends (8|M0) r2:ud r4 null 0xC a0.0
)";

/// iga64 makes the bytes. We must read the same text from them, and write the same bytes again.
void expect_agreement(std::string_view text, const Traits& traits) {
  const std::vector<uint8_t> code = iga::assemble(text, traits);
  EXPECT_THAT(iga::differences(code, traits), IsEmpty());
  size_t offset = 0;
  for (const Instruction& inst : decode_all(code, traits)) {
    NativeInstruction theirs;
    std::memcpy(theirs.data(), &code[offset], sizeof theirs);
    offset += sizeof theirs;
    EXPECT_EQ(encode(inst, traits), theirs) << disassemble(inst, traits);
    EXPECT_FALSE(check(inst, traits)) << disassemble(inst, traits);
  }
  EXPECT_GE(offset, 5 * kInstructionBytes);
}

TEST(Encoding, AgreesWithIgaOnHaswell) { expect_agreement(kEveryGeneration, kHaswell); }

TEST(Encoding, AgreesWithIgaOnBroadwell) {
  expect_agreement(kEveryGeneration, kBroadwell);
  expect_agreement(kSinceGen8, kBroadwell);
}

TEST(Encoding, AgreesWithIgaOnSkylake) {
  expect_agreement(kEveryGeneration, kSkylake);
  expect_agreement(kSinceGen8, kSkylake);
  expect_agreement(kSinceGen9, kSkylake);
}

TEST(Encoding, FieldsMeanWhatTheirNamesSay) {
  const Instruction inst{.opcode = Opcode::Add,
                         .exec_size = 8,
                         .channel_offset = 8,
                         .no_mask = true,
                         .predicate = Predicate::Normal,
                         .flag = 2,
                         .condition = Condition::Less,
                         .dst = grf(2, 4, Type::D, stride(2)),
                         .src = {grf(3, 6, Type::W, {16, 8, 2}), immediate(Type::W, 0xfffd)}};
  for (const Traits& traits : kOneOfEachLayout) {
    const auto code =
        iga::assemble("(W&f1.0) add (8|M8) (lt)f1.0 r2.1<2>:d r3.3<16;8,2>:w -3:w", traits);
    EXPECT_THAT(decode_all(code, traits), ElementsAre(inst));
  }
}

TEST(Encoding, JumpsCountEightBytesOnIvyBridge) {
  // As Mesa writes `while (16)` for Ivy Bridge, but for the region of its null source.
  EXPECT_EQ(encode({.opcode = Opcode::While, .exec_size = 16, .jip = -16}, kIvyBridge),
            (NativeInstruction{0x20003c84'00800027, 0x0000fffe'00000000}));
  const Instruction jump{.opcode = Opcode::Jmpi, .no_mask = true, .jip = 64};
  EXPECT_EQ(encode(jump, kIvyBridge)[1] >> 32, 6U);
  EXPECT_EQ(encode(jump, kHaswell)[1] >> 32, 48U);
  // As Beignet jumps backwards on Ivy Bridge.
  const Instruction back{.opcode = Opcode::Jmpi, .no_mask = true, .jip = -480};
  const NativeInstruction native = encode(back, kIvyBridge);
  EXPECT_EQ(native[1] >> 32, 0xffc2U);
  EXPECT_EQ(decode({reinterpret_cast<const uint8_t*>(&native), sizeof native}, kIvyBridge).inst.jip,
            -480);
}

TEST(Assemble, CorrectsJumpsOverCompactInstructions) {
  const Instruction small = add(2, immediate(Type::D, 1));
  const Instruction large = add(2, immediate(Type::D, 0x12345));
  const std::vector<Instruction> program{
      small,
      {.opcode = Opcode::If, .exec_size = 8, .predicate = Predicate::Normal, .jip = 48, .uip = 48},
      small,
      large,
      {.opcode = Opcode::Endif, .exec_size = 8, .jip = 16},
      {.opcode = Opcode::While, .exec_size = 8, .jip = -80},
      {.opcode = Opcode::Jmpi, .no_mask = true, .jip = 32},
      small};
  for (const Traits& traits : kOneOfEachLayout) {
    EXPECT_THAT(iga::instructions_of(iga::disassemble(assemble(program, traits), traits)),
                ElementsAre("add (8|M0) r2.0<1>:d r3.0<8;8,1>:d 1:d {Compacted}",
                            "(f0.0) if (8|M0) L48 L48", testing::HasSubstr("Compacted"),
                            "add (8|M0) r2.0<1>:d r3.0<8;8,1>:d 74565:d", "endif (8|M0) L64",
                            "while (8|M0) L0", "(W) jmpi L104", testing::HasSubstr("Compacted")));
    EXPECT_EQ(decode_all(assemble(program, traits, Compaction::Off), traits), program);
  }
}

TEST(Assemble, RefusesAJumpBeyondItsField) {
  const auto loop_of = [](int32_t instructions) {
    std::vector<Instruction> program(instructions, add(2, immediate(Type::D, 0x12345)));
    program.push_back({.opcode = Opcode::While, .exec_size = 8, .jip = -16 * instructions});
    return program;
  };
  EXPECT_EQ(decode_all(assemble(loop_of(16384), kHaswell), kHaswell).back().jip, -256 * 1024);
  EXPECT_THROW(assemble(loop_of(16385), kHaswell), std::length_error);
  EXPECT_NO_THROW(assemble(loop_of(16385), kBroadwell));
}

TEST(Assemble, AddsToIpWhereAJmpiCannotReach) {
  constexpr int32_t kCount = 20'000;
  std::vector<Instruction> program(kCount, add(2, immediate(Type::D, 0x12345)));
  program.push_back({.opcode = Opcode::Jmpi, .no_mask = true, .jip = -16 * kCount});
  EXPECT_EQ(decode_all(assemble(program, kHaswell), kHaswell).back(), program.back());

  const Instruction sum = decode_all(assemble(program, kIvyBridge), kIvyBridge).back();
  EXPECT_EQ(sum.opcode, Opcode::Add);
  EXPECT_TRUE(sum.dst.is(Arf::InstructionPointer) && sum.src[0].is(Arf::InstructionPointer));
  EXPECT_EQ(static_cast<int32_t>(sum.src[1].immediate), -16 * kCount);

  program.back().predicate = Predicate::Normal;
  EXPECT_THROW(assemble(program, kIvyBridge), std::length_error);
}

TEST(Compaction, KeepsThirteenBitsOfAnImmediate) {
  for (const int32_t value : {-4097, -4096, -1, 0, 4095, 4096}) {
    const Instruction inst = add(2, immediate(Type::D, static_cast<uint32_t>(value)));
    const std::optional<uint64_t> compacted = compact(encode(inst, kSkylake), kSkylake);
    ASSERT_EQ(compacted.has_value(), value >= -4096 && value <= 4095) << value;
    if (compacted) {
      EXPECT_EQ(decode_bits(*compacted, kSkylake).inst, inst);
    }
  }
}

/// Compact instructions in which one table index at a time takes each of its values.
std::vector<uint64_t> every_table_entry(const Traits& traits) {
  // With an architecture file from the table, register 32 is acc0.
  Instruction inst = add(32, grf(4, 0, Type::D, kPacked));
  inst.src[0].reg = 32;
  const uint64_t base = *compact(encode(inst, traits), traits);
  std::vector<uint64_t> all;
  for (unsigned low : {8, 13, 18, 30, 35}) {
    for (uint64_t index = 0; index < 32; ++index)
      all.push_back((base & ~(31UL << low)) | index << low);
  }
  for (uint64_t indices = 0; traits.three_source_compaction && indices < 16; ++indices) {
    all.push_back(0xc1a2'9eb5'3000'905b | indices << 8);
  }
  return all;
}

TEST(Compaction, TablesAgreeWithIga) {
  for (const Traits& traits : kOneOfEachLayout) {
    std::vector<uint8_t> code;
    for (uint64_t bits : every_table_entry(traits)) {
      const Instruction inst = decode_bits(bits, traits).inst;
      constexpr uint64_t kMov = info(Opcode::Mov).bits;
      if (inst.src[1].file == File::Arf) bits = (bits & ~0x7fUL) | kMov;
      // iga64 has no syntax for Align16 with fewer than three sources.
      if (inst.is_three_source() || !inst.align16) append(code, bits);
    }
    EXPECT_GT(code.size(), 140 * kCompactInstructionBytes);
    EXPECT_THAT(iga::differences(code, traits), IsEmpty());
  }
}

TEST(Compaction, FindsEveryTableEntry) {
  for (const Traits& traits : kOneOfEachLayout) {
    for (uint64_t bits : every_table_entry(traits)) {
      const bool is_disputed = traits.gen < Gen::Gen8 && (bits >> 18 & 31) == 10;
      EXPECT_EQ(compact(*expand(bits, traits), traits),
                is_disputed ? std::nullopt : std::optional(bits));
    }
  }
}

TEST(Compaction, NeverLosesABit) {
  for (const Traits& traits : kOneOfEachLayout) {
    for (uint64_t bits : every_table_entry(traits)) {
      for (unsigned bit = 0; bit < 128; ++bit) {
        NativeInstruction native = *expand(bits, traits);
        native[bit / 64] ^= uint64_t{1} << bit % 64;
        if (const auto compacted = compact(native, traits)) {
          ASSERT_EQ(expand(*compacted, traits), native);
        }
      }
    }
  }
}

TEST(Decode, AnyBytesAreRefusedOrSurviveARoundTrip) {
  std::mt19937_64 random(1);
  for (const Traits& traits : {kIvyBridge, kHaswell, kBroadwell, kBroxton, kSkylake}) {
    unsigned legal = 0;
    for (unsigned i = 0; i < 100'000; ++i) {
      // Sparse bits make a legal instruction likelier.
      NativeInstruction native{random(), random()};
      for (uint64_t& half : native) half &= random() | 0x7f;
      const Decoded decoded = decode_bits(native, traits);
      if (!decoded.error.empty() || check(decoded.inst, traits)) continue;
      ++legal;
      ASSERT_EQ(decode_bits(encode(decoded.inst, traits), traits).inst, decoded.inst)
          << disassemble(decoded.inst, traits);
    }
    EXPECT_GT(legal, 1000U);
  }
}

TEST(Decode, SaysWhatIsWrong) {
  const NativeInstruction good = encode(add(2, immediate(Type::D, 1)), kSkylake);
  EXPECT_EQ(decode_bits(good[0], kSkylake).error, "the code ends inside an instruction");
  EXPECT_EQ(decode({}, kSkylake).error, "the code ends inside an instruction");
  EXPECT_EQ(decode_bits(NativeInstruction{good[0] | 0x7f, good[1]}, kSkylake).error,
            "unknown opcode");
  EXPECT_EQ(decode_bits(NativeInstruction{good[0] | 7 << 21, good[1]}, kSkylake).error,
            "reserved execution size");
  EXPECT_EQ(decode_bits(uint64_t{0x2000005b}, kHaswell).error, "this opcode has no compact form");
}

TEST(Disassemble, PrintsFloatsAsIgaDoes) {
  std::mt19937_64 random(2);
  std::vector<Instruction> program;
  const auto add_move = [&](Type type, uint64_t bits) {
    program.push_back(
        {.opcode = Opcode::Mov, .dst = grf(2, 0, type, stride(1)), .src = {immediate(type, bits)}});
  };
  for (int i = 0; i < 1000; ++i) {
    const double decimal = (static_cast<int>(random() % 4000) - 2000) * std::pow(10.0, i % 20 - 10);
    add_move(Type::F, std::bit_cast<uint32_t>(static_cast<float>(decimal)));
    add_move(Type::F, random() >> 32);
    add_move(Type::F, random() >> 53 << 21);
    add_move(Type::DF, std::bit_cast<uint64_t>(decimal));
    add_move(Type::DF, random() >> 48 << 48);
    add_move(Type::HF, random() >> 48);
  }
  EXPECT_THAT(iga::differences(assemble(program, kSkylake), kSkylake), IsEmpty());
}

TEST(Disassemble, ListingAssemblesToTheSameBytes) {
  const std::vector<uint8_t> code = iga::assemble(kSinceGen8, kSkylake);
  EXPECT_EQ(iga::assemble(disassemble(code, kSkylake), kSkylake), code);
}

TEST(Disassemble, ExplainsBytesThatAreNoInstruction) {
  EXPECT_EQ(disassemble(std::vector<uint8_t>(16, 0x0f), kSkylake), "// byte 0: unknown opcode\n");
}

}  // namespace
}  // namespace genvk::hw
