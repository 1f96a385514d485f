/* The contract of every kind of step. lite_kinds.h explains the terms.
 *
 *   KIND(name, traits, views, parameters)      lite_NAME_step prepares and runs it
 *   RESULT, INPUT(dtypes, shape, flags)        the views LITE_RESULT and LITE_INPUT
 *   VIEW(enumerator, name, dtypes, shape, flags)
 *   PARAM(enumerator, name, type)              WINDOW and EPILOGUE stand for several
 *   SHARED(...)                                uses the enumerators of an earlier row
 *
 * Files hold views and parameters in this order. */

KIND(copy, POINTWISE | MOVES_BYTES,
     RESULT(ANY_DTYPE, "*", 0)
     INPUT(ANY_DTYPE, "*", RESULT_DTYPE), )

KIND(cast, POINTWISE | BY_ROWS,
     RESULT(NUMBERS, "*", 0)
     INPUT(NUMBERS, "*", 0), )

/* Casts the inputs to the dtype of the arithmetic, and the last instruction's value to the
 * result's. Inputs are present from the first on. kernels/elementwise/instructions.h has more. */
KIND(elementwise, POINTWISE | BY_ROWS | IN_PLACE,
     RESULT(NUMBERS, "*", 0)
     INPUT(NUMBERS, "*", 0)
     VIEW(ELEMENTWISE_INPUT_1, "input_1", NUMBERS, "*", OPTIONAL)
     VIEW(ELEMENTWISE_INPUT_2, "input_2", NUMBERS, "*", OPTIONAL)
     VIEW(ELEMENTWISE_INPUT_3, "input_3", NUMBERS, "*", OPTIONAL)
     VIEW(ELEMENTWISE_INPUT_4, "input_4", NUMBERS, "*", OPTIONAL)
     VIEW(ELEMENTWISE_INPUT_5, "input_5", NUMBERS, "*", OPTIONAL)
     VIEW(ELEMENTWISE_INPUT_6, "input_6", NUMBERS, "*", OPTIONAL)
     VIEW(ELEMENTWISE_INPUT_7, "input_7", NUMBERS, "*", OPTIONAL),
     PARAM(ELEMENTWISE_ARITHMETIC, "arithmetic", DTYPE(COMPUTED))
     PARAM(ELEMENTWISE_INSTRUCTIONS, "instructions", INSTRUCTIONS(OPCODES)))

/* The same for a model that computes in fp16: a result that overflows fails the run. In float16
 * arithmetic, so does any instruction. */
KIND(narrowing, POINTWISE | BY_ROWS | IN_PLACE,
     RESULT(FP16, "*", MAY_BE_HALF)
     INPUT(NUMBERS, "*", 0)
     SHARED(VIEW(ELEMENTWISE_INPUT_1, "input_1", NUMBERS, "*", OPTIONAL))
     SHARED(VIEW(ELEMENTWISE_INPUT_2, "input_2", NUMBERS, "*", OPTIONAL))
     SHARED(VIEW(ELEMENTWISE_INPUT_3, "input_3", NUMBERS, "*", OPTIONAL))
     SHARED(VIEW(ELEMENTWISE_INPUT_4, "input_4", NUMBERS, "*", OPTIONAL))
     SHARED(VIEW(ELEMENTWISE_INPUT_5, "input_5", NUMBERS, "*", OPTIONAL))
     SHARED(VIEW(ELEMENTWISE_INPUT_6, "input_6", NUMBERS, "*", OPTIONAL))
     SHARED(VIEW(ELEMENTWISE_INPUT_7, "input_7", NUMBERS, "*", OPTIONAL)),
     SHARED(PARAM(ELEMENTWISE_ARITHMETIC, "arithmetic", DTYPE(FP32 | FP16)))
     SHARED(PARAM(ELEMENTWISE_INSTRUCTIONS, "instructions", INSTRUCTIONS(OPCODES))))

/* result[i] = input[i, index[i]]. A negative index counts from the end. */
KIND(gather, POINTWISE,
     RESULT(ANY_DTYPE, "*", 0)
     INPUT(ANY_DTYPE, "*?", RESULT_DTYPE | PICKED)
     VIEW(GATHER_INDEX, "index", INT32 | INT64, "*", 0), )

/* The input, with updates[i] replacing its row index[i] or folded into it, in the order of i. */
KIND(scatter, 0,
     RESULT(ANY_DTYPE, "RC", DENSE)
     INPUT(ANY_DTYPE, "RC", DENSE | RESULT_DTYPE)
     VIEW(SCATTER_INDEX, "index", INT64, "N", DENSE | MAY_BE_EMPTY)
     VIEW(SCATTER_UPDATES, "updates", ANY_DTYPE, "NC", DENSE | MAY_BE_EMPTY | RESULT_DTYPE),
     PARAM(SCATTER_REDUCTION, "reduction", CODE(SCATTER_REDUCTIONS)))

/* outer * length + input, where the input is an index along an axis of that length. */
KIND(flat_index, POINTWISE,
     RESULT(INT64, "*", 0)
     INPUT(INT32 | INT64, "*", 0)
     VIEW(FLAT_INDEX_OUTER, "outer", INT64, "*", 0),
     PARAM(FLAT_INDEX_LENGTH, "length", INTEGER(1, PTRDIFF_MAX))
     PARAM(FLAT_INDEX_MAY_COUNT_BACK, "may_count_back", TRUTH))

/* result[i] = input + i * delta. Reals are worked in fp64. */
KIND(arange, 0,
     RESULT(SUMMED, "?", DENSE)
     INPUT(SUMMED, "", RESULT_DTYPE)
     VIEW(ARANGE_DELTA, "delta", SUMMED, "", RESULT_DTYPE), )

/* The result has room for the position of every element. Its first `count` rows get those of the
 * true ones, and the others are left alone. */
KIND(nonzero, LITE_KIND_LEAVES_GAPS,
     RESULT(INT64, "*?", DENSE)
     INPUT(1 << LITE_BOOL, "*", DENSE)
     VIEW(NONZERO_COUNT, "count", INT64, "", WRITTEN), )

/* ---- Resizing and sampling ---- */

/* The T taps of each of the N elements that an axis of `length` is resized to. The input holds the
 * start and the end of a crop. The scale is factor * numerator / denominator. */
KIND(resize_taps, 0,
     RESULT(INT32, "TN", DENSE)
     INPUT(FP64, "2", DENSE)
     VIEW(RESIZE_TAPS_WEIGHTS, "weights", FP32 | FP64, "TN", DENSE | WRITTEN | OPTIONAL)
     VIEW(RESIZE_TAPS_IS_INSIDE, "is_inside", 1 << LITE_BOOL, "N", DENSE | WRITTEN | OPTIONAL),
     PARAM(RESIZE_TAPS_LENGTH, "length", INTEGER(1, INT32_MAX))
     PARAM(RESIZE_TAPS_FACTOR, "scale.factor", REAL)
     PARAM(RESIZE_TAPS_NUMERATOR, "scale.numerator", INTEGER(1, INT32_MAX))
     PARAM(RESIZE_TAPS_DENOMINATOR, "scale.denominator", INTEGER(1, INT32_MAX))
     PARAM(RESIZE_TAPS_RULE, "method.rule", CODE(RESIZE_RULES))
     PARAM(RESIZE_TAPS_FILTER, "method.filter", CODE(RESIZE_FILTERS))
     PARAM(RESIZE_TAPS_ARITHMETIC, "method.arithmetic", CODE(RESIZE_ARITHMETICS))
     PARAM(RESIZE_TAPS_CUBIC_A, "method.cubic_a", REAL)
     PARAM(RESIZE_TAPS_ANTIALIAS, "method.antialias", TRUTH)
     PARAM(RESIZE_TAPS_EXCLUDES_OUTSIDE, "method.excludes_outside", TRUTH))

/* result[i] is the sum over t of input[i, index[i, t]] * weights[i, t]. An index that is out of
 * range picks the last. Sums have the weights' dtype; for bytes they are rounded, and saturate. */
KIND(blend, POINTWISE,
     RESULT(BYTES | FP16 | FP32 | FP64, "*", MAY_BE_HALF)
     INPUT(BYTES | FP16 | FP32 | FP64, "*?", PICKED)
     VIEW(BLEND_INDEX, "index", INT32, "*T", 0)
     VIEW(BLEND_WEIGHTS, "weights", FP32 | FP64, "*T", 0), )

/* The T taps of each of P points on N images, as numbers of pixels. A point has a coordinate for
 * each of the last one to three axes. */
KIND(grid_taps, FLUSHES,
     RESULT(INT32, "TNP", DENSE)
     INPUT(FP32, "NP?", 0)
     VIEW(GRID_TAPS_WEIGHTS, "weights", FP32, "TNP", DENSE | WRITTEN),
     PARAM(GRID_TAPS_DEPTH, "depth", INTEGER(1, 1 << 24))
     PARAM(GRID_TAPS_HEIGHT, "height", INTEGER(1, 1 << 24))
     PARAM(GRID_TAPS_WIDTH, "width", INTEGER(1, 1 << 24))
     PARAM(GRID_TAPS_FILTER, "filter", CODE(GRID_FILTERS))
     PARAM(GRID_TAPS_UNITS, "units", CODE(GRID_UNITS))
     PARAM(GRID_TAPS_PADDING, "padding", CODE(GRID_PADDINGS)))

/* ONNX's RoiAlign of R regions, each (left, top, right, bottom) in one of the images. A bin has
 * that many `samples` each way or, for 0, one for each pixel. */
KIND(roi_align, FLUSHES | CHANNELS_LAST,
     RESULT(FP32, "R1??C", DENSE)
     INPUT(FP32, "?1??C", DENSE_ROWS)
     VIEW(ROI_ALIGN_REGIONS, "regions", FP32, "R4", DENSE)
     VIEW(ROI_ALIGN_IMAGES, "images", INT64, "R", DENSE),
     PARAM(ROI_ALIGN_SCALE, "scale", REAL)
     PARAM(ROI_ALIGN_SAMPLES, "samples", INTEGER(0, 1 << 12))
     PARAM(ROI_ALIGN_IS_CENTRED, "is_centred", TRUTH)
     PARAM(ROI_ALIGN_TAKES_MAX, "takes_max", TRUTH))

/* ---- Signals and random numbers ---- */

/* The first bins of the transforms along the third axis, whose T terms are cut or padded to
 * `length`. The last axis has a real part and may have an imaginary one. If the result has none,
 * the second half of the terms is taken to mirror the first. It is worked in fp64. */
KIND(fourier, 0,
     RESULT(FP32 | FP64, "OI??", 0)
     INPUT(FP32 | FP64, "OIT?", RESULT_DTYPE)
     VIEW(FOURIER_WINDOW, "window", FP32 | FP64, "T", DENSE | OPTIONAL | RESULT_DTYPE),
     PARAM(FOURIER_LENGTH, "length", INTEGER(1, 1 << 22))
     PARAM(FOURIER_IS_INVERSE, "is_inverse", TRUTH))

/* A key from the instance's seed and its count of draws. The input is the node's own seed. */
KIND(draw, LITE_KIND_DRAWS,
     RESULT(1 << LITE_UINT64, "", 0)
     INPUT(FP64, "", 0),
     PARAM(DRAW_HAS_OWN_SEED, "has_own_seed", TRUTH))

/* x * gain + offset, where x is standard normal, or uniform from 0 to 1. The input is the key. */
KIND(random, FLUSHES,
     RESULT(FP32, "?", DENSE)
     INPUT(1 << LITE_UINT64, "", 0),
     PARAM(RANDOM_IS_NORMAL, "is_normal", TRUTH)
     PARAM(RANDOM_GAIN, "gain", REAL)
     PARAM(RANDOM_OFFSET, "offset", REAL))

/* The place of the first of its row's rising bounds that is above the input, or else the last. */
KIND(bisect, 0,
     RESULT(INT64, "RN", DENSE)
     INPUT(FP32, "RN", DENSE)
     VIEW(BISECT_BOUNDS, "bounds", FP32, "R?", DENSE), )

/* ---- Along the second axis ---- */

KIND(reduce, 0,
     RESULT(NUMBERS, "O1I", DENSE)
     INPUT(NUMBERS, "O?I", DENSE | MAY_BE_EMPTY | RESULT_DTYPE | MAY_BE_HALF),
     PARAM(REDUCE_FOLD, "fold", CODE(FOLDS)))

KIND(running, 0,
     RESULT(NUMBERS, "OLI", DENSE_ROWS)
     INPUT(NUMBERS, "OLI", DENSE_ROWS | RESULT_DTYPE),
     PARAM(RUNNING_FOLD, "fold", CODE(RUNNING_FOLDS)))

/* The place of the largest or smallest element. NaN beats every number. */
KIND(arg_reduce, 0,
     RESULT(INT64, "O1I", 0)
     INPUT(NUMBERS, "O?I", 0),
     PARAM(ARG_REDUCE_FOLD, "fold", CODE(EXTREMES))
     PARAM(ARG_REDUCE_TAKES_LAST, "takes_last", TRUTH))

/* The places of the largest or smallest elements, best first. Of equals the earlier wins, and NaN
 * is larger than every number. */
KIND(top_k, 0,
     RESULT(INT64, "R?", DENSE)
     INPUT(NUMBERS, "R?", DENSE),
     PARAM(TOP_K_FOLD, "fold", CODE(EXTREMES)))

KIND(softmax, FLUSHES,
     RESULT(FP32, "OLI", DENSE | MAY_BE_HALF)
     INPUT(FP32, "OLI", DENSE | MAY_BE_HALF), )

KIND(log_softmax, FLUSHES,
     RESULT(FP32, "OL1", DENSE | MAY_BE_HALF)
     INPUT(FP32, "OL1", DENSE | MAY_BE_HALF), )

KIND(layer_norm, FLUSHES,
     RESULT(FP32, "RL", DENSE | MAY_BE_HALF)
     INPUT(FP32, "RL", DENSE | MAY_BE_HALF)
     VIEW(LAYER_NORM_WEIGHT, "weight", FP32, "1L", DENSE)
     VIEW(LAYER_NORM_BIAS, "bias", FP32, "1L", DENSE),
     PARAM(LAYER_NORM_EPSILON, "epsilon", REAL))

/* ---- Products and windows ---- */

/* Sums are scaled before they get a bias, which is by column or by row. Weights that are constant,
 * and the same for all the leading axes, are packed at load. */
KIND(matmul, FLUSHES,
     RESULT(FP32, "*MN", DENSE_ROWS | MAY_BE_HALF)
     INPUT(FP32, "*MK", DENSE_ROWS | RESULT_DTYPE)
     VIEW(GEMM_WEIGHTS, "weights", FP32, "*KN", PREFERS_DENSE_ROWS | RESULT_DTYPE | MAY_BE_HALF)
     VIEW(GEMM_BIAS, "bias", FP32, "N", DENSE | OPTIONAL | RESULT_DTYPE)
     VIEW(GEMM_RESIDUAL, "residual", FP32, "*MN", DENSE_ROWS | OPTIONAL | RESULT_DTYPE)
     VIEW(GEMM_SCALES, "scales", FP32, "N", DENSE | OPTIONAL)
     VIEW(GEMM_ROW_BIAS, "row_bias", FP32, "*M1", OPTIONAL | RESULT_DTYPE),
     EPILOGUE(MATMUL_EPILOGUE))

/* The weights are [1, groups, taps, inputs, outputs]. Sums are scaled before they get the bias.
 * The input has the result's dtype, or is a float32 image of up to 4 channels. */
KIND(conv, FLUSHES | CHANNELS_LAST | PIPES,
     RESULT(FP32, "NDHWC", DENSE_ROWS | MAY_BE_HALF)
     INPUT(FP32, "N????", PREFERS_DENSE_ROWS | MAY_BE_HALF)
     SHARED(VIEW(GEMM_WEIGHTS, "weights", FP32, "1????", RESULT_DTYPE | MAY_BE_HALF))
     SHARED(VIEW(GEMM_BIAS, "bias", FP32, "1111C", DENSE | RESULT_DTYPE))
     SHARED(VIEW(GEMM_RESIDUAL, "residual", FP32, "NDHWC", DENSE_ROWS | OPTIONAL | RESULT_DTYPE))
     SHARED(VIEW(GEMM_SCALES, "scales", FP32, "1111C", DENSE | OPTIONAL)),
     WINDOW(CONV_WINDOW)
     EPILOGUE(CONV_EPILOGUE))

/* The weights are [1, 1, 1, taps, channels]. */
KIND(depthwise, FLUSHES | CHANNELS_LAST | PIPES,
     RESULT(FP32, "NDHWC", DENSE_ROWS | MAY_BE_HALF)
     INPUT(FP32, "N???C", DENSE_ROWS | RESULT_DTYPE)
     VIEW(DEPTHWISE_WEIGHTS, "weights", FP32, "111?C", DENSE | RESULT_DTYPE | MAY_BE_HALF)
     VIEW(DEPTHWISE_BIAS, "bias", FP32, "1111C", DENSE | RESULT_DTYPE)
     VIEW(DEPTHWISE_RESIDUAL, "residual", FP32, "NDHWC", DENSE_ROWS | OPTIONAL | RESULT_DTYPE),
     WINDOW(DEPTHWISE_WINDOW)
     EPILOGUE(DEPTHWISE_EPILOGUE))

KIND(pool, FLUSHES | CHANNELS_LAST | PIPES,
     RESULT(FP32, "N???C", DENSE_ROWS | MAY_BE_HALF)
     INPUT(FP32, "N???C", DENSE_ROWS | RESULT_DTYPE),
     WINDOW(POOL_WINDOW)
     PARAM(POOL_MODE, "mode", CODE(POOLINGS)))

/* Adds columns [planes, taps, windows along D, H and W] back onto images [planes, D, H, W]. */
KIND(col2im, 0,
     RESULT(FP32 | FP64, "P???", DENSE)
     INPUT(FP32 | FP64, "P????", DENSE | RESULT_DTYPE),
     WINDOW(COL2IM_WINDOW))

/* A recurrent layer in one direction over T times, for B sequences, with U units and G gates. The
 * input is projected already, to G * U. The weights have their outputs first, and the biases are
 * the input's and the state's. Only an LSTM has a memory, whose size is clamped to the limit. */
KIND(recurrence, FLUSHES,
     RESULT(FP32, "TBU", DENSE)
     INPUT(FP32, "TB?", DENSE)
     VIEW(RECURRENCE_WEIGHTS, "weights", FP32, "GUU", 0)
     VIEW(RECURRENCE_BIASES, "biases", FP32, "2GU", DENSE)
     VIEW(RECURRENCE_HIDDEN, "hidden", FP32, "BU", DENSE)
     VIEW(RECURRENCE_MEMORY, "memory", FP32, "BU", DENSE | OPTIONAL)
     VIEW(RECURRENCE_LENGTHS, "lengths", FP32, "B", DENSE | OPTIONAL)
     VIEW(RECURRENCE_LAST_HIDDEN, "last_hidden", FP32, "BU", DENSE | WRITTEN)
     VIEW(RECURRENCE_LAST_MEMORY, "last_memory", FP32, "BU", DENSE | WRITTEN | OPTIONAL),
     PARAM(RECURRENCE_MEMORY_LIMIT, "memory_limit", REAL)
     PARAM(RECURRENCE_CELL, "cell", CODE(CELLS))
     PARAM(RECURRENCE_BACKWARDS, "backwards", TRUTH))

/* ONNX's NonMaxSuppression of N boxes, for I images and C classes. The result has room for
 * `capacity` rows (image, class, box) of each class of each image, and zeros after the `count`. */
KIND(nms, 0,
     RESULT(INT64, "?3", DENSE)
     INPUT(FP32, "IN4", DENSE)
     VIEW(NMS_SCORES, "scores", FP32, "ICN", DENSE)
     VIEW(NMS_IOU_THRESHOLD, "iou_threshold", FP32, "", 0)
     VIEW(NMS_SCORE_THRESHOLD, "score_threshold", FP32, "", 0)
     VIEW(NMS_COUNT, "count", INT64, "", WRITTEN),
     PARAM(NMS_CAPACITY, "capacity", INTEGER(1, INT32_MAX))
     PARAM(NMS_IS_CENTRED, "is_centred", TRUTH))

/* ---- Transformers ---- */

/* Divides each row by the root of its mean square plus epsilon. */
KIND(rms_norm, FLUSHES,
     RESULT(FP32, "RL", DENSE)
     INPUT(FP32, "RL", DENSE)
     VIEW(RMS_NORM_WEIGHT, "weight", FP32, "L", DENSE),
     PARAM(RMS_NORM_EPSILON, "epsilon", REAL))

/* Turns the first P pairs of each of H heads, at S positions of B sequences. A pair is two
 * neighbours if they are interleaved, and otherwise elements that lie P apart. */
KIND(rotary, FLUSHES,
     RESULT(FP32, "BSHD", DENSE_ROWS)
     INPUT(FP32, "BSHD", DENSE_ROWS)
     VIEW(ROTARY_COSINES, "cosines", FP32, "BSP", DENSE_ROWS)
     VIEW(ROTARY_SINES, "sines", FP32, "BSP", DENSE_ROWS),
     PARAM(ROTARY_IS_INTERLEAVED, "is_interleaved", TRUTH))

/* softmax(cap * tanh(scale * input . keys / cap) + bias) . values, where a cap of 0 is none. Runs
 * of the H heads share each of the G. A head's sink is one more score, which has no value.
 *
 * A sequence has the keys up to its last, and its Q queries belong to the final ones, or to the
 * first if there are fewer. A causal query sees none after its own, and of the rest only the latest
 * `window`, unless that is 0. If keys were appended to earlier ones, none may be left out.
 * The probabilities are the softmax's results, and need every query to see all keys. */
KIND(attention, FLUSHES,
     RESULT(FP32, "BHQV", DENSE_ROWS | MAY_BE_HALF)
     INPUT(FP32, "BHQD", DENSE_ROWS | RESULT_DTYPE)
     VIEW(ATTENTION_KEYS, "keys", FP32, "BGTD", DENSE_ROWS | RESULT_DTYPE)
     VIEW(ATTENTION_VALUES, "values", FP32, "BGTV", DENSE_ROWS | RESULT_DTYPE)
     VIEW(ATTENTION_BIAS, "bias", FP32, "BHQT", OPTIONAL)
     VIEW(ATTENTION_LAST_KEYS, "last_keys", INT32, "B", DENSE | OPTIONAL)
     VIEW(ATTENTION_SINKS, "sinks", FP32, "H", DENSE | OPTIONAL)
     VIEW(ATTENTION_PROBABILITIES, "probabilities", FP32, "BHQT", DENSE_ROWS | WRITTEN | OPTIONAL),
     PARAM(ATTENTION_SCALE, "scale", REAL)
     PARAM(ATTENTION_CAP, "cap", REAL)
     PARAM(ATTENTION_IS_CAUSAL, "is_causal", TRUTH)
     PARAM(ATTENTION_WINDOW, "window", INTEGER(0, INT32_MAX))
     PARAM(ATTENTION_IS_APPENDED, "is_appended", TRUTH))

/* The weights are constant: for each of N outputs, B blocks of a multiple of 16 levels, which cover
 * the K inputs. A byte holds one level, or two with the first in its low half. A weight is (level -
 * zero) * scale. Zeros are floats, or lie in bytes as levels do, or else are the middle level.
 * Rounding makes each 32 inputs, or each 16 if blocks are no multiple of that, whole multiples of
 * 1/127 of their largest magnitude. Sums are scaled before they get the bias. */
KIND(block_matmul, FLUSHES,
     RESULT(FP32, "MN", DENSE_ROWS)
     INPUT(FP32, "MK", DENSE_ROWS)
     VIEW(BLOCKS_WEIGHTS, "weights", 1 << LITE_UINT8, "NB?", DENSE)
     VIEW(BLOCKS_SCALES, "block_scales", FP32, "NB", DENSE)
     VIEW(BLOCKS_ZEROS, "block_zeros", 1 << LITE_UINT8 | FP32, "N?", DENSE | OPTIONAL)
     VIEW(BLOCK_MATMUL_BIAS, "bias", FP32, "N", 0)
     VIEW(BLOCK_MATMUL_RESIDUAL, "residual", FP32, "MN", DENSE_ROWS | OPTIONAL)
     VIEW(BLOCK_MATMUL_SCALES, "scales", FP32, "N", OPTIONAL),
     PARAM(BLOCKS_BITS, "bits", INTEGER(4, 8))
     PARAM(BLOCK_MATMUL_ROUNDS_INPUT, "rounds_input", TRUTH)
     EPILOGUE(BLOCK_MATMUL_EPILOGUE))

/* The weights of the outputs that the input lists. A negative index counts from the end. */
KIND(block_gather, 0,
     RESULT(FP32, "RK", DENSE)
     INPUT(INT32 | INT64, "R", DENSE)
     SHARED(VIEW(BLOCKS_WEIGHTS, "weights", 1 << LITE_UINT8, "NB?", DENSE))
     SHARED(VIEW(BLOCKS_SCALES, "block_scales", FP32, "NB", DENSE))
     SHARED(VIEW(BLOCKS_ZEROS, "block_zeros", 1 << LITE_UINT8 | FP32, "N?", DENSE | OPTIONAL)),
     SHARED(PARAM(BLOCKS_BITS, "bits", INTEGER(4, 8))))

/* ---- On 8-bit integers; docs/int8.md gives their arithmetic ---- */

KIND(quantize, POINTWISE | BY_ROWS,
     RESULT(BYTES, "*", 0)
     INPUT(FP32, "*", 0)
     VIEW(CONVERSION_SCALE, "scale", FP32, "*", 0)
     VIEW(CONVERSION_ZERO, "zero", BYTES, "*", RESULT_DTYPE), )

KIND(dequantize, POINTWISE | BY_ROWS,
     RESULT(FP32, "*", 0)
     INPUT(BYTES, "*", 0)
     SHARED(VIEW(CONVERSION_SCALE, "scale", FP32, "*", 0))
     SHARED(VIEW(CONVERSION_ZERO, "zero", BYTES, "*", INPUT_DTYPE)), )

/* The table has an entry for each byte. */
KIND(lookup, POINTWISE | BY_ROWS,
     RESULT(BYTES, "*", 0)
     INPUT(BYTES, "*", 0)
     VIEW(LOOKUP_TABLE, "table", BYTES, "?", DENSE), )

/* The result lies from `low` to `high`. */
KIND(qadd, POINTWISE | BY_ROWS,
     RESULT(BYTES, "*", 0)
     INPUT(BYTES, "*", 0)
     VIEW(QARITHMETIC_OTHER, "other", BYTES, "*", 0),
     PARAM(QARITHMETIC_RESULT_ZERO, "result_zero", BYTE)
     PARAM(QARITHMETIC_INPUT_ZERO, "input_zero", BYTE)
     PARAM(QARITHMETIC_OTHER_ZERO, "other_zero", BYTE)
     PARAM(QARITHMETIC_LOW, "low", BYTE)
     PARAM(QARITHMETIC_HIGH, "high", BYTE)
     PARAM(QARITHMETIC_MULTIPLIER, "multiplier", REAL)
     PARAM(QADD_OTHER_MULTIPLIER, "other_multiplier", REAL))

KIND(qmultiply, POINTWISE | BY_ROWS,
     RESULT(BYTES, "*", 0)
     INPUT(BYTES, "*", 0)
     SHARED(VIEW(QARITHMETIC_OTHER, "other", BYTES, "*", 0)),
     SHARED(PARAM(QARITHMETIC_RESULT_ZERO, "result_zero", BYTE))
     SHARED(PARAM(QARITHMETIC_INPUT_ZERO, "input_zero", BYTE))
     SHARED(PARAM(QARITHMETIC_OTHER_ZERO, "other_zero", BYTE))
     SHARED(PARAM(QARITHMETIC_LOW, "low", BYTE))
     SHARED(PARAM(QARITHMETIC_HIGH, "high", BYTE))
     SHARED(PARAM(QARITHMETIC_MULTIPLIER, "multiplier", REAL)))

/* Also serves depthwise convolutions and matrix products. The weights are [groups, taps, inputs,
 * outputs]. Sums are exact modulo 2^32. An int32 result is the sum, an fp32 one is that times the
 * multiplier, and an 8-bit one is that rounded about its zero point, from `low` to `high`. An int32
 * bias is part of the sum. An fp32 one is added behind the multiplier. */
KIND(qconv, FLUSHES | CHANNELS_LAST | PIPES,
     RESULT(BYTES | INT32 | FP32, "N???C", DENSE_ROWS)
     INPUT(BYTES, "N????", DENSE_ROWS)
     VIEW(QCONV_WEIGHTS, "weights", BYTES, "????", 0)
     VIEW(QCONV_WEIGHT_ZEROS, "weight_zeros", BYTES, "C", 0)
     VIEW(QCONV_BIAS, "bias", INT32 | FP32, "C", 0)
     VIEW(QCONV_MULTIPLIERS, "multipliers", FP32, "C", 0)
     VIEW(QCONV_INPUT_ZERO, "input_zero", BYTES, "1", 0)
     VIEW(QCONV_RESULT_ZERO, "result_zero", BYTES, "1", 0),
     WINDOW(QCONV_WINDOW)
     PARAM(QCONV_LOW, "low", BYTE)
     PARAM(QCONV_HIGH, "high", BYTE))

/* A qconv of floats, on the uint8 grid that spans 0 and the values of each image, or of each row of
 * a matrix [N, 1, rows, 1, C]. Only the input and the residual may vary. Sums are scaled before
 * they get the bias. ONNX divides by the grid's scale, where TFLite multiplies by its inverse. */
KIND(dynamic_qconv, FLUSHES | CHANNELS_LAST,
     RESULT(FP32, "NDHWC", DENSE_ROWS)
     INPUT(FP32, "N????", DENSE)
     VIEW(DYNAMIC_WEIGHTS, "weights", BYTES, "????", 0)
     VIEW(DYNAMIC_WEIGHT_ZEROS, "weight_zeros", BYTES, "C", 0)
     VIEW(DYNAMIC_BIAS, "bias", FP32, "C", 0)
     VIEW(DYNAMIC_MULTIPLIERS, "multipliers", FP32, "C", 0)
     VIEW(DYNAMIC_RESIDUAL, "residual", FP32, "NDHWC", DENSE_ROWS | OPTIONAL)
     VIEW(DYNAMIC_SCALES, "scales", FP32, "C", OPTIONAL),
     WINDOW(DYNAMIC_WINDOW)
     PARAM(DYNAMIC_BY_ROW, "by_row", TRUTH)
     PARAM(DYNAMIC_DIVIDES, "divides", TRUTH)
     EPILOGUE(DYNAMIC_EPILOGUE))

/* A maximum is copied as it is. For a mean, the sum about the input's zero point is requantised by
 * the multiplier over the number of taps. */
KIND(qpool, CHANNELS_LAST,
     RESULT(BYTES, "N???C", DENSE_ROWS)
     INPUT(BYTES, "N???C", DENSE_ROWS),
     WINDOW(QPOOL_WINDOW)
     PARAM(QPOOL_MODE, "mode", CODE(POOLINGS))
     PARAM(QPOOL_RESULT_ZERO, "result_zero", BYTE)
     PARAM(QPOOL_INPUT_ZERO, "input_zero", BYTE)
     PARAM(QPOOL_MULTIPLIER, "multiplier", REAL))
