package lite.example

import android.content.res.AssetManager
import android.graphics.Matrix
import android.graphics.RectF
import androidx.camera.core.ImageAnalysis
import androidx.camera.core.ImageProxy
import lite.runtime.Frame
import lite.runtime.KernelContext
import lite.runtime.Model
import lite.runtime.PowerMode

/** Hands the camera's frames to FaceFinder, and shows its boxes in the preview's coordinates. */
class FaceAnalyzer(assets: AssetManager, private val show: (List<RectF>) -> Unit) :
    ImageAnalysis.Analyzer, AutoCloseable {

    private val context = KernelContext(PowerMode.HIGH, 2)
    private val model = assets.openFd("faces.lite").use {
        Model.load(context, it.parcelFileDescriptor.fd, it.startOffset, it.length)
    }
    private val finder = FaceFinder(context, model)

    @Volatile private var sensorToView: Matrix? = null

    override fun getTargetCoordinateSystem() = ImageAnalysis.COORDINATE_SYSTEM_VIEW_REFERENCED

    override fun updateTransform(matrix: Matrix?) {
        sensorToView = matrix?.let { Matrix(it) }
    }

    override fun analyze(image: ImageProxy) {
        image.use {
            val frameToView = Matrix()
            image.imageInfo.sensorToBufferTransformMatrix.invert(frameToView)
            frameToView.postConcat(sensorToView ?: return)

            val (y, u, v) = image.planes.map { plane ->
                Frame.Plane(plane.buffer, plane.rowStride, plane.pixelStride)
            }
            val frame = Frame(Frame.Format.YUV_420_888, image.width, image.height, y, u, v)
            val faces = finder.find(frame.rotation(image.imageInfo.rotationDegrees))
            val boxes = faces.map { face -> RectF(face.left, face.top, face.right, face.bottom) }
            for (box in boxes) frameToView.mapRect(box)
            show(boxes)
        }
    }

    override fun close() {
        model.close()
        context.close()
    }
}
