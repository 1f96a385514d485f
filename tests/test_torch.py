import tracemalloc

import numpy as np
import pytest

import lite


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "int8", "bool", "float8_e5m2"])
def test_tensors_come_back_as_tensors(torch, dtype):
    values = torch.arange(2 * 5 * 6 * 14).reshape(2, 5, 6, 14) % 7
    x = values.to(getattr(torch, dtype))[..., ::2]
    y = lite.nchw_to_nhwc(x)
    assert y.dtype == x.dtype and y.is_contiguous()
    assert torch.equal(y.float(), x.float().permute(0, 2, 3, 1))
    blocked = lite.convert_layout(x, "NCHW", "NC4HW4")
    assert torch.equal(
        lite.convert_layout(blocked, "NC4HW4", "NCHW", channels=5).float(), x.float()
    )


def test_out_is_written_in_place_without_copies(torch):
    x = torch.randn(4, 32, 64, 64).bfloat16()
    out = torch.empty(4, 64, 64, 32, dtype=torch.bfloat16)
    with torch.profiler.profile(profile_memory=True) as profile:
        assert lite.nchw_to_nhwc(x, out=out) is out
        tracemalloc.start()
        lite.nchw_to_nhwc(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert torch.equal(out, x.permute(0, 2, 3, 1))
    assert peak < 1.1 * out.nbytes
    assert not any(event.cpu_memory_usage > 0 for event in profile.events())


def test_images_conjugates_and_comparison(torch):
    image = torch.full((4, 5, 3), 255, dtype=torch.uint8)
    assert torch.equal(lite.image_to_tensor(image), torch.ones(1, 3, 4, 5))
    z = torch.tensor([[1 + 2j, 3 - 1j]]).conj()
    assert lite.permute(z, (1, 0)).tolist() == [[1 - 2j], [3 + 1j]]
    assert lite.compare(np.array([1.0, 2.5]), torch.tensor([1, 2]).bfloat16()).max_diff == 0.5


def test_refusals_name_the_cause(torch):
    x = torch.zeros(2, 3)
    for arguments, message in [
        ({"x": x.clone().requires_grad_()}, "requires_grad"),
        ({"x": x.to("meta")}, "on device meta"),
        ({"x": x.to_sparse()}, "sparse"),
        ({"x": x, "out": torch.zeros(3, 2, requires_grad=True)}, "out has requires_grad"),
        ({"x": x.bfloat16(), "out": torch.zeros(3, 2, dtype=torch.int16)}, "dtype bfloat16"),
    ]:
        with pytest.raises(lite.LiteError, match=message):
            lite.permute(axes=(1, 0), **arguments)


def test_other_gpu_arrays_are_refused():
    class OnCuda:
        def __dlpack_device__(self):
            return 2, 0

    with pytest.raises(TypeError, match="GPU"):
        lite.permute(OnCuda(), (0,))
