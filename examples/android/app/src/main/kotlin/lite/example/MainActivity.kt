package lite.example

import android.Manifest
import android.content.Context
import android.graphics.Canvas
import android.graphics.Color
import android.graphics.Paint
import android.graphics.RectF
import android.os.Bundle
import android.view.View
import android.widget.FrameLayout
import androidx.activity.ComponentActivity
import androidx.activity.result.contract.ActivityResultContracts.RequestPermission
import androidx.camera.core.CameraSelector
import androidx.camera.view.CameraController
import androidx.camera.view.LifecycleCameraController
import androidx.camera.view.PreviewView
import java.util.concurrent.Executors

/** Shows the front camera, with a box round each face. */
class MainActivity : ComponentActivity() {
    private val worker = Executors.newSingleThreadExecutor()
    private lateinit var camera: LifecycleCameraController
    private lateinit var analyzer: FaceAnalyzer

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        val boxes = BoxesView(this)
        analyzer = FaceAnalyzer(assets, boxes::show)
        camera = LifecycleCameraController(this).apply {
            cameraSelector = CameraSelector.DEFAULT_FRONT_CAMERA
            setEnabledUseCases(CameraController.IMAGE_ANALYSIS)
            setImageAnalysisAnalyzer(worker, analyzer)
        }
        val layers = FrameLayout(this)
        layers.addView(PreviewView(this).apply { controller = camera })
        layers.addView(boxes)
        setContentView(layers)

        registerForActivityResult(RequestPermission()) { isGranted ->
            if (isGranted) camera.bindToLifecycle(this) else finish()
        }.launch(Manifest.permission.CAMERA)
    }

    override fun onDestroy() {
        camera.clearImageAnalysisAnalyzer()
        worker.execute(analyzer::close) // after the frame that it may be working on
        worker.shutdown()
        super.onDestroy()
    }
}

private class BoxesView(context: Context) : View(context) {
    private val pen = Paint().apply {
        color = Color.GREEN
        style = Paint.Style.STROKE
        strokeWidth = 3 * resources.displayMetrics.density
    }

    @Volatile private var boxes = emptyList<RectF>()

    fun show(found: List<RectF>) {
        boxes = found
        postInvalidate()
    }

    override fun onDraw(canvas: Canvas) {
        for (box in boxes) canvas.drawRect(box, pen)
    }
}
