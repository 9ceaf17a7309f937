<!-- What generate.py needs to know of api/newer_extensions.h, in the form of vk.xml. A structure is
     here if it is found in a chain, and lists its members only if they are features. -->
<registry>
  <extensions>
    <extension name="VK_KHR_shader_expect_assume" type="device">
      <require>
        <enum name="VK_KHR_SHADER_EXPECT_ASSUME_SPEC_VERSION" value="1"/>
        <type name="VkPhysicalDeviceShaderExpectAssumeFeaturesKHR"/>
      </require>
    </extension>
    <extension name="VK_EXT_host_image_copy" type="device">
      <require>
        <enum name="VK_EXT_HOST_IMAGE_COPY_SPEC_VERSION" value="1"/>
        <type name="VkPhysicalDeviceHostImageCopyFeaturesEXT"/>
        <type name="VkPhysicalDeviceHostImageCopyPropertiesEXT"/>
        <type name="VkSubresourceHostMemcpySizeEXT"/>
        <type name="VkHostImageCopyDevicePerformanceQueryEXT"/>
        <command name="vkCopyMemoryToImageEXT"/>
        <command name="vkCopyImageToMemoryEXT"/>
        <command name="vkCopyImageToImageEXT"/>
        <command name="vkTransitionImageLayoutEXT"/>
        <command name="vkGetImageSubresourceLayout2EXT"/>
      </require>
    </extension>
  </extensions>
  <types>
    <type category="struct" name="VkPhysicalDeviceShaderExpectAssumeFeaturesKHR"
          structextends="VkPhysicalDeviceFeatures2">
      <member values="kExpectAssumeFeaturesType"><name>sType</name></member>
      <member>VkBool32 <name>shaderExpectAssume</name></member>
    </type>
    <type category="struct" name="VkPhysicalDeviceHostImageCopyFeaturesEXT"
          structextends="VkPhysicalDeviceFeatures2">
      <member values="kHostImageCopyFeaturesType"><name>sType</name></member>
      <member>VkBool32 <name>hostImageCopy</name></member>
    </type>
    <type category="struct" name="VkPhysicalDeviceHostImageCopyPropertiesEXT"
          structextends="VkPhysicalDeviceProperties2">
      <member values="kHostImageCopyPropertiesType"><name>sType</name></member>
    </type>
    <type category="struct" name="VkSubresourceHostMemcpySizeEXT"
          structextends="VkSubresourceLayout2EXT">
      <member values="kHostMemcpySizeType"><name>sType</name></member>
    </type>
    <type category="struct" name="VkHostImageCopyDevicePerformanceQueryEXT"
          structextends="VkImageFormatProperties2">
      <member values="kHostImageCopyPerformanceType"><name>sType</name></member>
    </type>
  </types>
  <commands>
    <command>
      <proto><type>VkResult</type> <name>vkCopyMemoryToImageEXT</name></proto>
      <param><type>VkDevice</type> device</param>
      <param>const VkCopyMemoryToImageInfoEXT* info</param>
    </command>
    <command>
      <proto><type>VkResult</type> <name>vkCopyImageToMemoryEXT</name></proto>
      <param><type>VkDevice</type> device</param>
      <param>const VkCopyImageToMemoryInfoEXT* info</param>
    </command>
    <command>
      <proto><type>VkResult</type> <name>vkCopyImageToImageEXT</name></proto>
      <param><type>VkDevice</type> device</param>
      <param>const VkCopyImageToImageInfoEXT* info</param>
    </command>
    <command>
      <proto><type>VkResult</type> <name>vkTransitionImageLayoutEXT</name></proto>
      <param><type>VkDevice</type> device</param>
      <param>uint32_t count</param>
      <param>const VkHostImageLayoutTransitionInfoEXT* transitions</param>
    </command>
    <command>
      <proto><type>void</type> <name>vkGetImageSubresourceLayout2EXT</name></proto>
      <param><type>VkDevice</type> device</param>
      <param>VkImage image</param>
      <param>const VkImageSubresource2EXT* subresource</param>
      <param>VkSubresourceLayout2EXT* layout</param>
    </command>
  </commands>
</registry>
