/**
 * lite for Android and the JVM. Start with {@link lite.runtime.KernelContext} and {@link
 * lite.runtime.Model}.
 *
 * <p>A parameter of the type {@code Object} takes <em>memory</em>: a direct buffer in the native
 * byte order, or an array of primitives. A buffer is used in place, from its position to its limit,
 * and neither moves. An array is copied. A {@code ByteBuffer} may hold any elements; other memory
 * must be of their type.
 */
package lite.runtime;
