// Runs a module that takes device addresses, which a script cannot pass. The comment at the top of
// the .spvasm file gives its inputs and results.

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <sstream>

#include "amber/parse/statements.h"
#include "tools/client/kernel.h"

namespace genvk::tools {
namespace {

using namespace amber;

using Bytes = std::vector<uint8_t>;

struct Case {
  Pipeline pipeline{.entry_point = "k", .push_constants = 0};
  std::vector<std::string> features;
  uint32_t groups = 0;
  Buffer push_constants;
  std::map<std::string, size_t> address_offsets;
  std::map<std::string, Buffer> buffers;
  std::map<std::string, Bytes> expected;
};

Buffer buffer_of(const DataType& type, const std::string& values) {
  Buffer buffer{.type = type};
  const std::string initializer = "DATA " + values + " END";
  Reader reader({"the header"}, initializer);
  parse_contents(reader, buffer);
  return buffer;
}

DataType type_named(const std::string& name) { return parse_data_type(name).value_or(DataType{}); }

/// The text between two marks; to the end, if the second is missing.
std::string between(const std::string& line, std::string_view open, std::string_view close = "\n") {
  const size_t start = line.find(open) + open.size();
  return line.substr(start, line.find(close, start) - start);
}

void read_header_line(const std::string& line, Case& test) {
  if (line.starts_with("; Features:")) {
    std::istringstream names(between(line, ":"));
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
      test.features.push_back(name);
    }
  } else if (line.starts_with("; Entry point")) {
    test.pipeline.specialize({.id = 0, .bits = std::stoul(between(line, " 0="))});
    test.groups = std::stoul(between(line, "dispatch "));
  } else if (line.starts_with("; Push constant words:")) {
    test.push_constants = buffer_of(type_named("uint32"), between(line, ":", ","));
  } else if (line.starts_with(";   byte")) {
    test.address_offsets[between(line, "buffer ")] = std::stoul(between(line, "byte "));
  } else if (line.starts_with("; Buffer") && line.find("):") != line.npos) {
    test.buffers[between(line, "Buffer ", " ")] =
        buffer_of(type_named(between(line, "(", ")")), between(line, ":"));
  } else if (line.starts_with("; Expect ")) {
    const std::string name = between(line, "Expect ", ":");
    test.expected[name] = buffer_of(test.buffers.at(name).type, between(line, ":")).bytes;
  }
}

Case read_case(const std::string& path) {
  ShaderSource source = read_shader(path);
  source.target_env = "spv1.5";
  Case test;
  test.pipeline.module = build_spirv(source);
  test.pipeline.interface = read_interface(test.pipeline.module, source.start);
  std::istringstream lines(source.text);
  for (std::string line; std::getline(lines, line);) read_header_line(line, test);
  return test;
}

struct AddressedBuffer {
  VkDeviceAddress address = 0;
  void* mapped = nullptr;
};

AddressedBuffer upload(Device& device, const Bytes& bytes) {
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = bytes.size(),
                                .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  const VkBufferDeviceAddressInfo which{
      .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
      .buffer = device.create(vkCreateBuffer, vkDestroyBuffer, info, "a buffer")};
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device.handle(), which.buffer, &needs);
  const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                        .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  // Our first memory type is mapped and coherent.
  const VkMemoryAllocateInfo request{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, 0};
  VkDeviceMemory memory = device.create(vkAllocateMemory, vkFreeMemory, request, "memory");
  check(vkBindBufferMemory(device.handle(), which.buffer, memory, 0), "binding");
  AddressedBuffer buffer{.address = vkGetBufferDeviceAddress(device.handle(), &which)};
  check(vkMapMemory(device.handle(), memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped), "mapping");
  std::memcpy(buffer.mapped, bytes.data(), bytes.size());
  return buffer;
}

bool run(Case test) {
  const Instance instance;
  const PhysicalDevice& physical = instance.devices().at(0);
  Features features(physical);
  features.require_for(test.pipeline.interface);
  for (const std::string& name : test.features) features.require(name);
  Device device(instance, physical, features, std::chrono::minutes(1));

  std::map<std::string, AddressedBuffer> buffers;
  for (const auto& [name, offset] : test.address_offsets) {
    buffers[name] = upload(device, test.buffers.at(name).bytes);
    std::memcpy(&test.push_constants.bytes.at(offset), &buffers[name].address, sizeof(uint64_t));
  }
  Bindables bindables;
  bindables.resources.emplace_back(device, test.push_constants, ResourceUsage{}, false);
  const Kernel kernel(device, test.pipeline, bindables, "k", 0);
  device.submit(
      [&](VkCommandBuffer commands) { kernel.record_dispatch(commands, {test.groups, 1, 1}); });

  bool is_right = !test.expected.empty();
  for (const auto& [name, bytes] : test.expected) {
    const bool agrees = std::memcmp(buffers.at(name).mapped, bytes.data(), bytes.size()) == 0;
    fmt::print("{}: {} bytes are {}\n", name, bytes.size(), agrees ? "right" : "WRONG");
    is_right = is_right && agrees;
  }
  return is_right;
}

}  // namespace
}  // namespace genvk::tools

int main(int argc, char** argv) try {
  return argc == 2 && genvk::tools::run(genvk::tools::read_case(argv[1])) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
