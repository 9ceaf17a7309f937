"""The runs of other people's programs whose dispatches make up the corpus.

A kernel's name decides its half, so a name never changes. A case was chosen because it fills the
GPU and its capture replays, and never for its ratio.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    program: str
    name: str
    arguments: tuple[str, ...]
    # Which of the run's dispatches are kernels of the corpus. The rest convert or move data, are
    # too small, or repeat another case's.
    dispatches: tuple[int, ...] = (0,)
    # The text of ncnn's network.
    network: str = ""

    def kernel_names(self) -> list[str]:
        suffixes = [f".{i + 1}" for i in range(len(self.dispatches))]
        return [f"{self.program}/{self.name}{suffix}"
                for suffix in (suffixes if len(suffixes) > 1 else [""])]


def ggml(name: str, words: str = "", dispatches: tuple[int, ...] = (0,)) -> Case:
    return Case("ggml", name, ("--real", *(words or name).split()), dispatches)


OPERATORS = """silu gelu gelu_erf tanh hardswish softplus sin sqr swiglu geglu geglu_erf swiglu_oai
    scale add mul_broadcast sub_broadcast silu_back rope rope_neox_yarn rope_neox_f16
    timestep_embedding norm rms_norm rms_norm_mul rms_norm_back l2_norm group_norm soft_max
    soft_max_wide soft_max_masked soft_max_back sum_rows cumsum argmax argsort_64 argsort_1024
    transpose permute to_f16 to_bf16 concat repeat repeat_back pad roll tri diag_mask
    add_id upscale_nearest upscale_bilinear upscale_bicubic pool_max conv_3x3 conv_1x1_f16
    conv_depthwise conv_transposed conv_transposed_1d ssm_conv rwkv6 rwkv7"""
VECTOR_TYPES = """f32 f16 bf16 q1_0 q4_0 q4_1 q5_0 q5_1 q8_0 q2_K q3_K q4_K q5_K q6_K iq1_s iq1_m
    iq2_xxs iq2_xs iq2_s iq3_xxs iq3_s iq4_nl iq4_xs mxfp4 nvfp4"""
# The tiled products differ only in how they unpack a tile, so a few stand for all.
MATRIX_TYPES = "f32 f16 q4_0 q8_0 q3_K q4_K q6_K"

GGML = [
    *map(ggml, OPERATORS.split()),
    *(ggml(f"matvec_{kind}", f"product {kind} {192 if kind[0] in 'fb' else 512} 2048 1")
      for kind in VECTOR_TYPES.split()),
    *(ggml(f"matvec_{kind}_x4", f"product {kind} 384 2048 4") for kind in ("q4_0", "q4_K")),
    *(ggml(f"matmul_{kind}", f"product {kind} 512 256 192") for kind in MATRIX_TYPES.split()),
    ggml("matmul_bf16", "product bf16 512 256 192", (1,)),
    ggml("matmul_q4_0_small_tiles", "product q4_0 2048 256 24"),
    ggml("experts_matvec_q4_K", "experts q4_K 256 2048 1"),
    ggml("experts_matvec_mxfp4", "experts mxfp4 256 2048 1"),
    *(ggml(f"get_rows_{kind}", f"get_rows {kind}") for kind in "f32 f16 q4_0 q6_K iq4_nl".split()),
    ggml("attention_token_64", "attention f16 64 1 1024 32"),
    ggml("attention_token_128", "attention f16 128 1 512 32", (0, 1)),
    ggml("attention_token_q8_0", "attention q8_0 64 1 1024 32"),
]


def vkfft(kind: str, size: str, dispatches: tuple[int, ...] = (0,)) -> Case:
    """Enough transforms at once for about 65,536 points."""
    x, y, z, *_ = *map(int, size.split("x")), 1, 1
    batches = max(1, 65536 // (x * y * z))
    return Case("vkfft", f"{kind}_{size}", (kind, *map(str, (x, y, z, batches))), dispatches)


VKFFT = [
    *(vkfft("f32", size)
      for size in "8 32 64 128 256 512 1024 2048 4096 243 625 343 121 169 720 1000 1001".split()),
    vkfft("f32", "1920"),
    vkfft("f32", "32x32", (0, 1)),
    vkfft("f32", "65536", (0, 1)),
    vkfft("f32", "320x240", (0, 1)),
    vkfft("f32", "48x40x36", (0, 1, 2)),
    *(vkfft("f64", size) for size in ("64", "1024", "360")),
]


def ffmpeg(name: str, graph: str, pixels: str = "rgba", dispatches: tuple[int, ...] = (0,)) -> Case:
    """Frames of a test pattern go through `graph`. Its second input, if any, is [b]."""
    def source(pattern: str, label: str) -> str:
        return f"{pattern}=s=256x144:r=5:d=0.6,format={pixels},hwupload[{label}];"
    sources = source("testsrc2", "a") + (source("smptebars", "b") if "[b]" in graph else "")
    return Case("ffmpeg", name, (
        "-init_hw_device", "vulkan=gpu:0,disable_multiplane=1", "-filter_hw_device", "gpu",
        "-filter_complex", f"{sources}[a]{graph},hwdownload,format={pixels}",
        "-frames:v", "2", "-f", "null", "-"), dispatches)


FFMPEG = [
    ffmpeg("avgblur", "avgblur_vulkan=sizeX=2:sizeY=2"),
    ffmpeg("gblur", "gblur_vulkan=sigma=2:size=9", dispatches=(0, 1)),
    ffmpeg("blend", "[b]blend_vulkan=all_mode=multiply"),
    ffmpeg("bwdif", "bwdif_vulkan", "yuv420p"),
    ffmpeg("flip", "flip_vulkan"),
    ffmpeg("interlace", "interlace_vulkan"),
    ffmpeg("overlay", "[b]overlay_vulkan=x=16:y=16"),
    ffmpeg("scale", "scale_vulkan=320:180"),
    ffmpeg("scale_nv12", "scale_vulkan=320:180", "nv12"),
    ffmpeg("scale_nearest", "scale_vulkan=320:180:scaler=nearest", "yuv420p"),
    ffmpeg("transpose", "transpose_vulkan", "yuv420p"),
    ffmpeg("scdet", "scdet_vulkan", "yuv420p"),
    ffmpeg("blackdetect", "blackdetect_vulkan", "yuv420p"),
]


def ncnn(name: str, layer: str, shape: str = "40 40 32", dispatches: tuple[int, ...] = (1,),
         precision: str = "fp32") -> Case:
    """A network of one layer, whose first dispatch packs the input. Only single precision also runs
    on Mesa's driver for Haswell."""
    kind, _, parameters = layer.partition(" ")
    network = f"7767517\n2 2\nInput image 0 1 in\n{kind} layer 1 1 in out {parameters}\n"
    return Case("ncnn", name, (*shape.split(), *precision.split()), dispatches, network)


def convolution(inputs: int, outputs: int, size: int, stride: int = 1, extra: str = "",
                kind: str = "Convolution", groups: int = 1) -> str:
    weights = inputs * outputs * size * size // groups
    return f"{kind} 0={outputs} 1={size} 3={stride} 4={size // 2} 5=1 6={weights} {extra}"


def depthwise(size: int, stride: int) -> str:
    return convolution(64, 64, size, stride, "7=64", "ConvolutionDepthWise", 64)


NCNN = [
    ncnn("conv_first", convolution(3, 32, 3, 2, "9=1"), "96 96 3", (2,)),
    ncnn("conv_1x1", convolution(64, 64, 1), "40 40 64", (0, 1)),
    ncnn("conv_3x3", convolution(32, 32, 3), "48 48 32", (2, 3, 4)),
    ncnn("conv_3x3_stride", convolution(16, 64, 3, 2), "80 80 16", (2,)),
    ncnn("conv_5x5", convolution(8, 16, 5), "64 64 8", (2,)),
    ncnn("conv_1x1_f16", convolution(64, 64, 1), "40 40 64", precision=""),
    ncnn("conv_3x3_f16", convolution(32, 32, 3), "48 48 32", (2, 3), ""),
    ncnn("depthwise_3x3", depthwise(3, 1), "32 32 64", (2,)),
    ncnn("depthwise_5x5_f16", depthwise(5, 2), "56 56 64", (2,), ""),
    ncnn("conv_groups", convolution(32, 32, 3, 1, "7=4", "ConvolutionDepthWise", 4),
         dispatches=(2,)),
    ncnn("deconv_4x4", convolution(16, 16, 4, 2, kind="Deconvolution"), "40 40 16",
         (1, 2, 3)),
    ncnn("inner_product", "InnerProduct 0=256 1=1 2=65536", "256 64 0", (2,)),
    ncnn("gemm", "Gemm 3=1 5=1 8=256 9=128", "128 256 0"),
    ncnn("pool_max", "Pooling 0=0 1=3 2=2 3=1", "64 64 32", (2,)),
    ncnn("pool_mean", "Pooling 0=1 1=3 2=1 3=1", dispatches=(2,)),
    ncnn("prelu", "PReLU 0=32"),
    ncnn("mish", "Mish"),
    ncnn("swish_f16", "Swish", precision=""),
    ncnn("scale", "Scale 0=32 1=1"),
    ncnn("softmax", "Softmax 0=2 1=1", dispatches=(2, 4)),
    ncnn("layer_norm", "LayerNorm 0=256 1=0.00001 2=1", "256 256 0", (1, 13)),
    ncnn("instance_norm", "InstanceNorm 0=32 1=0.001 2=1", dispatches=(1, 7)),
    ncnn("lrn", "LRN 0=0 1=5 2=0.1 3=0.75", dispatches=(1, 2)),
    ncnn("reduce_mean", "Reduction 0=3 1=0 -23303=1,2 4=1 5=1", "256 16 16", (2,)),
    ncnn("bilinear", "Interp 0=2 1=2.0 2=2.0", "24 24 32"),
    ncnn("bicubic", "Interp 0=3 1=2.0 2=2.0", "24 24 32", (3,)),
    ncnn("pixel_shuffle", "PixelShuffle 0=2"),
    ncnn("permute", "Permute 0=3"),
    ncnn("shuffle_channels", "ShuffleChannel 0=2"),
    ncnn("pad_reflect", "Padding 0=2 1=2 2=2 3=2 4=2"),
]

CASES = [*GGML, *VKFFT, *FFMPEG, *NCNN]
